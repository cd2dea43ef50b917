KERNEL mandelbrot(unsigned side, GLOBAL float *restrict counts) {
    float cx = GLOBAL_X * (2.5f / side) - 2.0f;
    float cy = GLOBAL_Y * (2.5f / side) - 1.25f;
    float x = 0.0f, y = 0.0f;
    unsigned count = 0;
    while (count < 256 && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
        count++;
    }
    counts[GLOBAL_Y * side + GLOBAL_X] = count;
}
