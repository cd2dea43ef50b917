KERNEL matmul(unsigned n, GLOBAL const float *restrict a, GLOBAL const float *restrict b, GLOBAL float *restrict c) {
    SHARED float tile_a[16][16];
    SHARED float tile_b[16][16];
    unsigned column = GLOBAL_X, row = GLOBAL_Y, x = LOCAL_X, y = LOCAL_Y;
    float sum = 0.0f;
    for (unsigned start = 0; start < n; start += 16) {
        tile_a[y][x] = a[row * n + start + x];
        tile_b[y][x] = b[(start + y) * n + column];
        BARRIER();
        for (unsigned k = 0; k < 16; k++)
            sum += tile_a[y][k] * tile_b[k][x];
        BARRIER();
    }
    c[row * n + column] = sum;
}
