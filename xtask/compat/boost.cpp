// Prints the position of Boost.Compute's default device, or `none`.
#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/system.hpp>
#include <iostream>

int main() {
    using boost::compute::system;
    try {
        const auto chosen = system::default_device();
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
