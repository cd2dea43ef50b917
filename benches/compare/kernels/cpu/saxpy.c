// A CPU has no use for `float4`, so this is saxpy4 too.
void saxpy(ptrdiff_t n, const float *uniform, const float *restrict x, float *restrict y) {
    float a = *uniform;
    #pragma omp parallel for simd
    for (ptrdiff_t i = 0; i < n; i++)
        y[i] = a * x[i] + y[i];
}

__typeof__(saxpy) saxpy4 __attribute__((alias("saxpy")));
