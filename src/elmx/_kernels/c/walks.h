/* Radial nodes at one point that moves. Here vectors run along the centres, not the rows. */

static void add_line(const float *restrict line, float factor, float constant, int n,
                     float *restrict out)
{
    for (int c = 0; c < n; c++)
        out[c] += factor * line[c] + constant;
}

static void move_absolute(const float *restrict line, float from, float to, int n,
                          float *restrict out)
{
    for (int c = 0; c < n; c++)
        out[c] += fabsf(to - line[c]) - fabsf(from - line[c]);
}

static void add_distances(int kind, const float *restrict line, float at, int n,
                          float *restrict out)
{
    if (kind == ELMX_NODE_MANHATTAN)
        for (int c = 0; c < n; c++)
            out[c] += fabsf(at - line[c]);
    else
        for (int c = 0; c < n; c++)
            out[c] += square(at - line[c]);
}

static void weigh_profile(int kind, const float *distances, int n, const float *coef, int k,
                          ptrdiff_t ld, double *out)
{
    enum { SUMS = ELMX_VECTOR_BYTES / sizeof(float), RUN = 1024 };
    float values[RUN];
    for (int first = 0; first < n; first += RUN) {
        const int count = n - first < RUN ? n - first : RUN;
        /* Rounding can take an updated distance below zero. */
        for (int c = 0; c < count; c++)
            values[c] = fabsf(distances[first + c]);
        apply_profile(kind, values, count);
        for (ptrdiff_t j = 0; j < k; j++) {
            const float *weights = coef + j * ld + first;
            float sums[SUMS] = {0};
            for (int c = 0; c < count; c += SUMS)
                KEEP_LOOP for (int s = 0; s < SUMS; s++)
                    sums[s] += weights[c + s] * values[c + s];
            for (int s = 0; s < SUMS / 4; s++)
                out[j] += (sums[s] + sums[s + 4]) + (sums[s + 8] + sums[s + 12]);
        }
    }
}
