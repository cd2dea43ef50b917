// Eight chains advance together, so that their reads overlap. gcc makes one chain a loop of gathers, which is slower.
enum { STRIP = 8 };

void lookup(ptrdiff_t n, const void *uniform, const int *restrict table, float *restrict y) {
    #pragma omp parallel for
    for (int start = 0; start < n; start += STRIP) {
        unsigned entry[STRIP];
        for (int i = 0; i < STRIP; i++)
            entry[i] = (start + i) / 4096;
        for (int k = 0; k < 16; k++) {
            for (int i = 0; i < STRIP; i++)
                entry[i] = table[(entry[i] + start + i) & 4095];
        }
        int count = n - start < STRIP ? n - start : STRIP;
        for (int i = 0; i < count; i++)
            y[start + i] = entry[i];
    }
}
