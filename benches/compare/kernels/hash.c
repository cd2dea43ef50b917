KERNEL hash(unsigned n, GLOBAL float *restrict y) {
    unsigned i = GLOBAL_X;
    if (i < n) {
        unsigned h = i;
        for (unsigned k = 0; k < 16; k++)
            h = (h ^ (h >> 15)) * 0x9e3779b1u;
        y[i] = (float)(h >> 8);
    }
}
