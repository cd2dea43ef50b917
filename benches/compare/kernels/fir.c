KERNEL fir(unsigned n, GLOBAL const float *restrict x, GLOBAL float *restrict y) {
    unsigned i = GLOBAL_X;
    if (i < n) {
        float s = 0.0f;
        for (unsigned k = 0; k < 32; k++)
            s += x[i + k] * x[k];
        y[i] = s;
    }
}
