static inline float blend(float centre, float left, float right, float up, float down) {
    return 0.5f * centre + 0.125f * (left + right + up + down);
}

void stencil(ptrdiff_t outputs, const int *side, const float *restrict old, float *restrict next) {
    ptrdiff_t n = *side;
    #pragma omp parallel for
    for (ptrdiff_t y = 0; y < n; y++) {
        const float *row = old + y * n, *up = y > 0 ? row - n : row, *down = y < n - 1 ? row + n : row;
        float *out = next + y * n;
        out[0] = blend(row[0], row[0], row[1], up[0], down[0]);
        #pragma omp simd
        for (ptrdiff_t x = 1; x < n - 1; x++)
            out[x] = blend(row[x], row[x - 1], row[x + 1], up[x], down[x]);
        out[n - 1] = blend(row[n - 1], row[n - 2], row[n - 1], up[n - 1], down[n - 1]);
    }
}
