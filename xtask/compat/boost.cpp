// Prints Boost.Compute's default device, or `none`.
// The argument is `position` or `name`, or `run` for the name once the device has computed a known answer.
#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/algorithm/iota.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/system.hpp>
#include <iostream>

int main(int, char **arguments) {
    using boost::compute::system;
    const std::string mode = arguments[1];
    try {
        const auto chosen = system::default_device();
        if (mode == "run") {
            boost::compute::vector<int> values(8);
            boost::compute::iota(values.begin(), values.end(), 1);
            std::vector<int> read(8);
            boost::compute::copy(values.begin(), values.end(), read.begin());
            if (read.back() != 8) return 1;
        }
        if (mode != "position") {
            std::cout << chosen.platform().name() << ": " << chosen.name() << '\n';
            return 0;
        }
        const auto platforms = system::platforms();
        for (size_t p = 0; p < platforms.size(); p++) {
            const auto devices = platforms[p].devices();
            for (size_t d = 0; d < devices.size(); d++) {
                if (devices[d] == chosen) std::cout << "opencl:" << p << '.' << d << '\n';
            }
        }
    } catch (const boost::compute::no_device_found &) {
        std::cout << "none\n";
    }
}
