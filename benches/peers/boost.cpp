// Boost.Compute's side of `cargo bench --bench algorithms`. benches/algorithms/peer.rs has the protocol.
#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute.hpp>

#include "protocol.h"

namespace compute = boost::compute;

int main(int, char** arguments) {
    const compute::device device = compute::system::find_device(arguments[1]);
    const compute::context context(device);
    compute::command_queue queue(context, device);
    const size_t count = std::stoul(arguments[2]);
    const compute::vector<unsigned> integers(numbers<unsigned>(count), queue);
    const compute::vector<float> floats(numbers<float>(count), queue);
    compute::vector<unsigned> keys(count, context), values(count, context);
    compute::vector<float> out(count, context);
    const std::map<std::string, std::function<void()>> calls = {
        {"sum-u32", [&] { compute::reduce(integers.begin(), integers.end(), keys.begin(), queue); }},
        {"sum-f32", [&] { compute::reduce(floats.begin(), floats.end(), out.begin(), queue); }},
        {"max-f32", [&] { compute::max_element(floats.begin(), floats.end(), queue); }},
        {"scan-u32", [&] { compute::inclusive_scan(integers.begin(), integers.end(), keys.begin(), queue); }},
        {"scan-f32", [&] { compute::inclusive_scan(floats.begin(), floats.end(), out.begin(), queue); }},
        {"sort-u32", [&] { compute::sort(keys.begin(), keys.end(), queue); }},
        {"sort-f32", [&] { compute::sort(out.begin(), out.end(), queue); }},
        {"sort-pairs", [&] { compute::sort_by_key(keys.begin(), keys.end(), values.begin(), queue); }},
    };
    const auto unsort = [&](const std::string& name) {
        if (name.rfind("sort", 0) != 0) return;
        compute::copy(integers.begin(), integers.end(), keys.begin(), queue);
        compute::copy(floats.begin(), floats.end(), out.begin(), queue);
    };
    serve(unsort, [&](const std::string& name) { calls.at(name)(); }, [&] { queue.finish(); });
}
