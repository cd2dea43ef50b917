KERNEL nbody(unsigned n, GLOBAL const float *restrict x, GLOBAL float *restrict a) {
    unsigned i = GLOBAL_X;
    if (i < n) {
        float own_x = x[i], own_y = x[i + n], own_z = x[i + 2 * n];
        float ax = 0.0f, ay = 0.0f, az = 0.0f;
        for (unsigned j = 0; j < n; j++) {
            float dx = x[j] - own_x, dy = x[j + n] - own_y, dz = x[j + 2 * n] - own_z;
            float inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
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
