KERNEL cylinder(float half_length, GLOBAL const Angle *restrict angles, GLOBAL const Radius *restrict radii,
                GLOBAL const float *restrict q_values, GLOBAL float *restrict intensity) {
    SHARED float axial[ANGLES];
    SHARED float by_radius[RADII];
    unsigned lane = LOCAL_X;
    float q = q_values[GROUP_X];
    for (unsigned i = lane; i < ANGLES; i += RADII) {
        float phase = fmax(q * half_length * angles[i].cosine, 1e-12f);
        float sinc = sine(phase) / phase;
        axial[i] = angles[i].weight * sinc * sinc;
    }
    BARRIER();

    float q_radius = q * radii[lane].radius;
    float average = 0.0f;
    for (unsigned i = 0; i < ANGLES; i++) {
        float radial = disc_amplitude(q_radius * angles[i].sine);
        average += axial[i] * radial * radial;
    }
    by_radius[lane] = radii[lane].weight * average;
    BARRIER();

    if (lane == 0) {
        float total = 0.0f;
        for (unsigned i = 0; i < RADII; i++)
            total += by_radius[i];
        intensity[GROUP_X] = total;
    }
}
