KERNEL polynomial(unsigned n, GLOBAL const float *restrict x, GLOBAL float *restrict y) {
    unsigned i = GLOBAL_X;
    if (i < n) {
        float t = x[i], p = 1.0f;
        HORNER_STEPS
        y[i] = p;
    }
}
