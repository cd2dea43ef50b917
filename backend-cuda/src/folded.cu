// Put before a kernel whose grid is too tall for CUDA. It is launched along x alone, and sees the grid it asked for.
extern "C" { __constant__ unsigned devpick_grid[3]; }
__device__ inline uint3 devpick_block() {
    unsigned row = blockIdx.x / devpick_grid[0];
    return make_uint3(blockIdx.x % devpick_grid[0], row % devpick_grid[1], row / devpick_grid[1]);
}
#define blockIdx devpick_block()
#define gridDim dim3(devpick_grid[0], devpick_grid[1], devpick_grid[2])
#line 1
