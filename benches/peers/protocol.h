// What the peers of `cargo bench --bench algorithms` share.
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

[[noreturn]] inline void fail(const char* message) {
    std::cerr << message << "\n";
    std::exit(1);
}

// The same as those of benches/algorithms/task.rs.
template <class T> std::vector<T> numbers(size_t count) {
    const auto mix = [](uint64_t x) { return (x ^ (x >> 29)) * 0x9e3779b97f4a7c15; };
    std::vector<T> all(count);
    for (size_t at = 0; at < count; at++) {
        const uint32_t bits = mix(mix(mix(at + 1))) >> 32;
        all[at] = std::is_integral<T>::value ? T(bits) : T(float(int32_t(bits)) / 2147483648.0f);
    }
    return all;
}

template <class Prepare, class Call, class Wait> void serve(Prepare prepare, Call call, Wait wait) {
    std::string name;
    for (int calls; std::cin >> name >> calls;) {
        prepare(name);
        wait();
        const auto start = std::chrono::steady_clock::now();
        while (calls-- > 0) call(name);
        wait();
        std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << std::endl;
    }
}
