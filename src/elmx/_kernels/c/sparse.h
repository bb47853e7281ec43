/* Products with a CSR matrix, for ELMX_FITS fits at once. Vectors run across the fits. */

#define EACH_FIT KEEP_LOOP for (int f = 0; f < ELMX_FITS; f++)

static void sparse_product(const int *starts, const int *nodes, const float *values, ptrdiff_t n,
                           const float *restrict coef, const float *restrict factors,
                           float *restrict rows, float *restrict totals)
{
    for (ptrdiff_t r = 0; r < n; r++) {
        float row[ELMX_FITS] = {0};
        if (coef)
            for (int k = starts[r]; k < starts[r + 1]; k++) {
                const float *from = coef + (ptrdiff_t)nodes[k] * ELMX_FITS;
                EACH_FIT row[f] += values[k] * from[f];
            }
        else
            EACH_FIT row[f] = 1;
        if (rows)
            EACH_FIT rows[r * ELMX_FITS + f] = row[f];
        if (!totals)
            continue;
        EACH_FIT row[f] *= factors[r * ELMX_FITS + f];
        for (int k = starts[r]; k < starts[r + 1]; k++) {
            float *to = totals + (ptrdiff_t)nodes[k] * ELMX_FITS;
            const float value = values[k];
            EACH_FIT to[f] += value * row[f];
        }
    }
}

static void dots(const float *restrict a, const float *restrict b, ptrdiff_t m, float *restrict out)
{
    float sums[ELMX_FITS] = {0};
    for (ptrdiff_t i = 0; i < m * ELMX_FITS; i += ELMX_FITS)
        EACH_FIT sums[f] += a[i + f] * b[i + f];
    memcpy(out, sums, sizeof sums);
}

static void descend(const float *restrict step, const float *restrict direction,
                    const float *restrict product, const float *restrict scale, ptrdiff_t m,
                    float *restrict x, float *restrict residual, float *restrict norms)
{
    float sums[ELMX_FITS] = {0};
    for (ptrdiff_t i = 0; i < m * ELMX_FITS; i += ELMX_FITS)
        EACH_FIT {
            const float left = residual[i + f] - step[f] * product[i + f];
            x[i + f] += step[f] * direction[i + f];
            residual[i + f] = left;
            sums[f] += left * scale[i + f] * left;
        }
    memcpy(norms, sums, sizeof sums);
}

static void redirect(const float *restrict kept, const float *restrict residual,
                      const float *restrict scale, float alpha, ptrdiff_t m,
                      float *restrict direction, float *restrict product)
{
    for (ptrdiff_t i = 0; i < m * ELMX_FITS; i += ELMX_FITS)
        EACH_FIT {
            direction[i + f] = residual[i + f] * scale[i + f] + kept[f] * direction[i + f];
            product[i + f] = alpha * direction[i + f];
        }
}
