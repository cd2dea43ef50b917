void nbody(ptrdiff_t outputs, const int *bodies, const float *restrict x, float *restrict a) {
    ptrdiff_t n = *bodies;
    #pragma omp parallel for
    for (ptrdiff_t i = 0; i < n; i++) {
        float ax = 0.0f, ay = 0.0f, az = 0.0f;
        for (ptrdiff_t j = 0; j < n; j++) {
            float dx = x[j] - x[i], dy = x[j + n] - x[i + n], dz = x[j + 2 * n] - x[i + 2 * n];
            float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            float pull = x[j + 3 * n] * inverse * inverse * inverse;
            ax += dx * pull;
            ay += dy * pull;
            az += dz * pull;
        }
        a[i] = ax;
        a[i + n] = ay;
        a[i + 2 * n] = az;
    }
}
