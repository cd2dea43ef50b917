KERNEL reduce(unsigned n, GLOBAL const float *restrict values, GLOBAL float *restrict sums) {
    SHARED float partial[256];
    unsigned lane = LOCAL_X;
    float sum = 0.0f;
    for (unsigned k = 0; k < 16; k++) {
        unsigned i = GROUP_X * 4096 + k * 256 + lane;
        if (i < n)
            sum += values[i];
    }
    partial[lane] = sum;
    BARRIER();
    for (unsigned stride = 128; stride > 0; stride >>= 1) {
        if (lane < stride)
            partial[lane] += partial[lane + stride];
        BARRIER();
    }
    if (lane == 0)
        sums[GROUP_X] = partial[0];
}
