// In the order i-k-j, four rows by four steps at a time, which spares most loads of `b` and stores to `c`.
void matmul(ptrdiff_t outputs, const int *side, const float *restrict a, const float *restrict b, float *restrict c) {
    ptrdiff_t n = *side;
    #pragma omp parallel for
    for (ptrdiff_t top = 0; top < n; top += 4) {
        for (ptrdiff_t at = top * n; at < (top + 4) * n; at++)
            c[at] = 0.0f;
        for (ptrdiff_t k = 0; k < n; k += 4) {
            #pragma omp simd
            for (ptrdiff_t j = 0; j < n; j++) {
                float b0 = b[k * n + j], b1 = b[(k + 1) * n + j], b2 = b[(k + 2) * n + j], b3 = b[(k + 3) * n + j];
                for (int row = 0; row < 4; row++) {
                    const float *from = a + (top + row) * n + k;
                    c[(top + row) * n + j] += from[0] * b0 + from[1] * b1 + from[2] * b2 + from[3] * b3;
                }
            }
        }
    }
}
