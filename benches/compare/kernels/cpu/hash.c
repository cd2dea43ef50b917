void hash(ptrdiff_t n, const void *uniform, float *restrict y) {
    #pragma omp parallel for simd
    for (int i = 0; i < n; i++) {
        unsigned h = i;
        for (int k = 0; k < 16; k++)
            h = (h ^ (h >> 15)) * 0x9e3779b1u;
        y[i] = (int)(h >> 8);
    }
}
