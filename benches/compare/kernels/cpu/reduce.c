void reduce(ptrdiff_t chunks, const int *uniform, const float *restrict values, float *restrict sums) {
    ptrdiff_t n = *uniform;
    #pragma omp parallel for
    for (ptrdiff_t chunk = 0; chunk < chunks; chunk++) {
        ptrdiff_t start = chunk * 4096, end = start + 4096 < n ? start + 4096 : n;
        float sum = 0.0f;
        for (ptrdiff_t i = start; i < end; i++)
            sum += values[i];
        sums[chunk] = sum;
    }
}
