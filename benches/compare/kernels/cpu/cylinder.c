// The cost of a point depends on its q.
void cylinder(ptrdiff_t points, const float *half_length, const Angle *restrict angles, const Radius *restrict radii,
              const float *restrict q_values, float *restrict intensity) {
    #pragma omp parallel for schedule(dynamic, 4)
    for (ptrdiff_t point = 0; point < points; point++) {
        float q = q_values[point], axial[ANGLES], sines[ANGLES];
        for (int i = 0; i < ANGLES; i++) {
            float phase = fmax(q * *half_length * angles[i].cosine, 1e-12f);
            float sinc = sine(phase) / phase;
            axial[i] = angles[i].weight * sinc * sinc;
            sines[i] = angles[i].sine;
        }
        float total = 0.0f;
        for (int r = 0; r < RADII; r++) {
            float q_radius = q * radii[r].radius, average = 0.0f;
            for (int i = 0; i < ANGLES; i++) {
                float radial = disc_amplitude(q_radius * sines[i]);
                average += axial[i] * radial * radial;
            }
            total += radii[r].weight * average;
        }
        intensity[point] = total;
    }
}
