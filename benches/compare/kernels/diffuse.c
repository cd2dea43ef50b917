typedef struct { float rate; unsigned n; } Params;

KERNEL diffuse(Params params, GLOBAL const float *restrict old, GLOBAL float *restrict next) {
    unsigned i = GLOBAL_X;
    if (i < params.n)
        next[i] = old[i] + params.rate * (old[max(i, 1u) - 1u] - 2.0f * old[i] + old[min(i + 1u, params.n - 1u)]);
}
