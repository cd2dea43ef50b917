typedef struct { float a; unsigned n; } Params;

KERNEL saxpy4(Params params, GLOBAL const float4 *restrict x, GLOBAL float4 *restrict y) {
    unsigned i = GLOBAL_X;
    if (i < params.n) {
        float4 from = x[i], to = y[i];
        to.x += params.a * from.x;
        to.y += params.a * from.y;
        to.z += params.a * from.z;
        to.w += params.a * from.w;
        y[i] = to;
    }
}
