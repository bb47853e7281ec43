/* Element-wise work on the lines of a tile. */

static void scale(void *lines, int m, int n, ptrdiff_t ld, const void *factors)
{
    for (int i = 0; i < m; i++) {
        real *line = (real *)lines + i * ld;
        for (int r = 0; r < n; r++)
            line[r] *= ((const real *)factors)[r];
    }
}

static double squared_error(const void *a, const void *b, int m, int n, ptrdiff_t ld)
{
    /* Separate sums, because the compiler may not reorder one. */
    enum { SUMS = ELMX_VECTOR_BYTES / sizeof(real) };
    double total = 0;
    for (int i = 0; i < m; i++) {
        const real *x = (const real *)a + i * ld, *y = (const real *)b + i * ld;
        real sums[SUMS] = {0};
        for (int r = 0; r < n; r += SUMS)
            for (int s = 0; s < SUMS; s++)
                sums[s] += (x[r + s] - y[r + s]) * (x[r + s] - y[r + s]);
        for (int s = 0; s < SUMS; s++)
            total += sums[s];
    }
    return total;
}
