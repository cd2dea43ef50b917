void fir(ptrdiff_t n, const void *uniform, const float *restrict x, float *restrict y) {
    #pragma omp parallel for simd
    for (ptrdiff_t i = 0; i < n; i++) {
        float s = 0.0f;
        // Unrolled, so that gcc vectorises across the outputs and not across the taps.
        #pragma GCC unroll 32
        for (int k = 0; k < 32; k++)
            s += x[i + k] * x[k];
        y[i] = s;
    }
}
