// CUB's side of `cargo bench --bench algorithms`. benches/algorithms/peer.rs has the protocol.
#include <cub/cub.cuh>

#include "protocol.h"

static void check(cudaError_t status) {
    if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

template <class T> static T* upload(const std::vector<T>& data) {
    T* buffer;
    check(cudaMalloc(&buffer, data.size() * sizeof(T)));
    check(cudaMemcpy(buffer, data.data(), data.size() * sizeof(T), cudaMemcpyHostToDevice));
    return buffer;
}

int main(int, char** arguments) {
    check(cudaSetDevice(std::stoi(arguments[1])));
    const int count = std::stoi(arguments[2]);
    const auto integers = numbers<unsigned>(count);
    unsigned *keys = upload(integers), *values = upload(integers), *out = upload(integers), *out_values = upload(integers);
    float *floats = upload(numbers<float>(count)), *out_floats = reinterpret_cast<float*>(out);
    // Enough for any of them, and allocated outside the timing.
    size_t room = 3 * sizeof(unsigned) * size_t(count) + (64 << 20);
    void* spare;
    check(cudaMalloc(&spare, room));
    const std::map<std::string, std::function<cudaError_t()>> calls = {
        {"sum-u32", [&] { return cub::DeviceReduce::Sum(spare, room, keys, out, count); }},
        {"sum-f32", [&] { return cub::DeviceReduce::Sum(spare, room, floats, out_floats, count); }},
        {"max-f32", [&] { return cub::DeviceReduce::Max(spare, room, floats, out_floats, count); }},
        {"scan-u32", [&] { return cub::DeviceScan::InclusiveSum(spare, room, keys, out, count); }},
        {"scan-f32", [&] { return cub::DeviceScan::InclusiveSum(spare, room, floats, out_floats, count); }},
        {"sort-u32", [&] { return cub::DeviceRadixSort::SortKeys(spare, room, keys, out, count); }},
        {"sort-f32", [&] { return cub::DeviceRadixSort::SortKeys(spare, room, floats, out_floats, count); }},
        {"sort-pairs", [&] { return cub::DeviceRadixSort::SortPairs(spare, room, keys, out, values, out_values, count); }},
    };
    serve([](const std::string&) {}, [&](const std::string& name) { check(calls.at(name)()); }, [] { check(cudaDeviceSynchronize()); });
}
