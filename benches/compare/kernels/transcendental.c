KERNEL transcendental(unsigned n, GLOBAL const float *restrict x, GLOBAL float *restrict y) {
    unsigned i = GLOBAL_X;
    if (i < n) {
        float sum = 0.0f;
        for (unsigned k = 1; k <= 4; k++) {
            float t = 0.5f * k * x[i];
            sum += exp(-t) + log(1.0f + t) * sin(t);
        }
        y[i] = sum;
    }
}
