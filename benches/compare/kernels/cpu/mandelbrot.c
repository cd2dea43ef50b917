// gcc does not vectorise a loop that each pixel leaves on its own, so a strip of pixels steps until all have escaped.
enum { STRIP = 32 };

void mandelbrot(ptrdiff_t outputs, const int *uniform, float *restrict counts) {
    int side = *uniform;
    float pitch = 2.5f / side;
    #pragma omp parallel for schedule(dynamic)
    for (int row = 0; row < side; row++) {
        float cy = row * pitch - 1.25f;
        for (int left = 0; left < side; left += STRIP) {
            float cx[STRIP], x[STRIP] = {0}, y[STRIP] = {0};
            int count[STRIP] = {0}, any_inside = 1;
            for (int i = 0; i < STRIP; i++)
                cx[i] = (left + i) * pitch - 2.0f;
            for (int step = 0; step < 256 && any_inside; step++) {
                any_inside = 0;
                for (int i = 0; i < STRIP; i++) {
                    float xx = x[i] * x[i], yy = y[i] * y[i];
                    int inside = xx + yy <= 4.0f;
                    y[i] = inside ? 2.0f * x[i] * y[i] + cy : y[i];
                    x[i] = inside ? xx - yy + cx[i] : x[i];
                    count[i] += inside;
                    any_inside |= inside;
                }
            }
            for (int i = 0; i < STRIP && left + i < side; i++)
                counts[(ptrdiff_t)row * side + left + i] = count[i];
        }
    }
}
