void polynomial(ptrdiff_t n, const void *uniform, const float *restrict x, float *restrict y) {
    #pragma omp parallel for simd
    for (ptrdiff_t i = 0; i < n; i++) {
        float t = x[i], p = 1.0f;
        HORNER_STEPS
        y[i] = p;
    }
}
