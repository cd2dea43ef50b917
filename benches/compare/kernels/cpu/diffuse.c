// Every step in one parallel region, so that a step costs one barrier.
void diffuse(ptrdiff_t n, const float *uniform, float *first, float *second) {
    #pragma omp parallel
    for (int step = 0; step < STEPS; step++) {
        const float rate = *uniform, *old = step % 2 ? second : first;
        float *next = step % 2 ? first : second;
        #pragma omp master
        {
            next[0] = old[0] + rate * (old[1] - old[0]);
            next[n - 1] = old[n - 1] + rate * (old[n - 2] - old[n - 1]);
        }
        #pragma omp for simd
        for (ptrdiff_t i = 1; i < n - 1; i++)
            next[i] = old[i] + rate * (old[i - 1] - 2.0f * old[i] + old[i + 1]);
    }
}
