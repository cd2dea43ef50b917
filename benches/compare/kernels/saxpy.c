typedef struct { float a; unsigned n; } Params;

KERNEL saxpy(Params params, GLOBAL const float *restrict x, GLOBAL float *restrict y) {
    unsigned i = GLOBAL_X;
    if (i < params.n)
        y[i] = params.a * x[i] + y[i];
}
