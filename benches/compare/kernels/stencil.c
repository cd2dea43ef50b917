KERNEL stencil(unsigned n, GLOBAL const float *restrict old, GLOBAL float *restrict next) {
    unsigned x = GLOBAL_X, y = GLOBAL_Y;
    if (x < n && y < n) {
        float across = old[y * n + max(x, 1u) - 1u] + old[y * n + min(x + 1u, n - 1u)];
        float down = old[(max(y, 1u) - 1u) * n + x] + old[min(y + 1u, n - 1u) * n + x];
        next[y * n + x] = 0.5f * old[y * n + x] + 0.125f * (across + down);
    }
}
