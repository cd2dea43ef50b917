KERNEL lookup(unsigned n, GLOBAL const unsigned *restrict table, GLOBAL float *restrict y) {
    unsigned i = GLOBAL_X;
    if (i < n) {
        unsigned entry = i / 4096;
        for (unsigned k = 0; k < 16; k++)
            entry = table[(entry + i) % 4096];
        y[i] = (float)entry;
    }
}
