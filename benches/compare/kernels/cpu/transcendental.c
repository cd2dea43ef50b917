void transcendental(ptrdiff_t n, const void *uniform, const float *restrict x, float *restrict y) {
    #pragma omp parallel for simd
    for (ptrdiff_t i = 0; i < n; i++) {
        float sum = 0.0f;
        #pragma GCC unroll 4
        for (int k = 1; k <= 4; k++) {
            float t = 0.5f * k * x[i];
            sum += expf(-t) + logf(1.0f + t) * sinf(t);
        }
        y[i] = sum;
    }
}
