/* AutoELM's kinds of node, in float32. */

#include "vectors.h"

/* A block of this many rows by four centres keeps its sums in registers. */
#if defined(__AVX512F__)
#define BLOCK_ROWS 64
#elif defined(__AVX2__)
#define BLOCK_ROWS 16
#else
#define BLOCK_ROWS 8
#endif

#define DISTANCES(name, term)                                                                     \
    static void name(const float *centres, int count, int depth, const float *inputs, float *out, \
                     int n, ptrdiff_t ld)                                                         \
    {                                                                                             \
        /* Past the last centre, the first is used again. */                                      \
        const ptrdiff_t second = count > 1, third = 2 * (count > 2), fourth = 3 * (count > 3);    \
        for (int first = 0; first < n; first += BLOCK_ROWS) {                                     \
            float a[BLOCK_ROWS] = {0}, b[BLOCK_ROWS] = {0};                                       \
            float c[BLOCK_ROWS] = {0}, d[BLOCK_ROWS] = {0};                                       \
            for (int k = 0; k < depth; k++) {                                                     \
                const float *x = inputs + k * ld + first, *at = centres + k;                      \
                KEEP_LOOP for (int r = 0; r < BLOCK_ROWS; r++) {                                  \
                    a[r] += term(x[r] - at[0]);                                                   \
                    b[r] += term(x[r] - at[second * depth]);                                      \
                    c[r] += term(x[r] - at[third * depth]);                                       \
                    d[r] += term(x[r] - at[fourth * depth]);                                      \
                }                                                                                 \
            }                                                                                     \
            memcpy(out + first, a, sizeof a);                                                     \
            memcpy(out + second * ld + first, b, sizeof b);                                       \
            memcpy(out + third * ld + first, c, sizeof c);                                        \
            memcpy(out + fourth * ld + first, d, sizeof d);                                       \
        }                                                                                         \
    }

/* With one centre, the time goes on waiting for the inputs. Asking a page ahead halves it. */
#define LONE_DISTANCES(name, term)                                                                \
    static void name(const float *centre, int depth, const float *inputs, float *out, int n,      \
                     ptrdiff_t ld)                                                                \
    {                                                                                             \
        for (int first = 0; first < n; first += ELMX_NODE_ROWS) {                                 \
            float a[ELMX_NODE_ROWS] = {0};                                                        \
            for (int k = 0; k < depth; k++) {                                                     \
                const float *x = inputs + k * ld + first;                                         \
                for (size_t byte = 0; byte < sizeof a; byte += 64)                                \
                    PREFETCH((uintptr_t)x + 4096 + byte);                                         \
                KEEP_LOOP for (int r = 0; r < ELMX_NODE_ROWS; r++)                                \
                    a[r] += term(x[r] - centre[k]);                                               \
            }                                                                                     \
            memcpy(out + first, a, sizeof a);                                                     \
        }                                                                                         \
    }

#ifdef __GNUC__
#define PREFETCH(address) __builtin_prefetch((const void *)(address))
#else
#define PREFETCH(address) (void)0
#endif

/* Unrolled before it is vectorised, the loop over rows would stay scalar. */
#if defined(__GNUC__) && !defined(__clang__)
#define KEEP_LOOP _Pragma("GCC unroll 4")
#else
#define KEEP_LOOP
#endif

static inline float square(float x) { return x * x; }

/* Differences, unlike expanded dot products, keep the nodes' matrix positive definite. */
DISTANCES(absolute_distances, fabsf)
DISTANCES(squared_distances, square)
LONE_DISTANCES(lone_absolute_distances, fabsf)
LONE_DISTANCES(lone_squared_distances, square)

static void apply_profile(int kind, float *line, int n)
{
#define EACH(statement)                                                                           \
    for (int r = 0; r < n; r++) {                                                                 \
        const float sum = line[r];                                                                \
        statement;                                                                                \
    }                                                                                             \
    break
    switch (kind) {
    case ELMX_NODE_MANHATTAN:
        EACH(line[r] = bounded_exp(-sum));
    case ELMX_NODE_LAPLACE:
        EACH(line[r] = bounded_exp(-sqrtf(sum)));
    case ELMX_NODE_MATERN:
        EACH(line[r] = (1 + sqrtf(sum)) * bounded_exp(-sqrtf(sum)));
    case ELMX_NODE_GAUSSIAN:
        EACH(line[r] = bounded_exp(-0.5f * sum));
    }
#undef EACH
    /* A factorisation would multiply smaller values into subnormal ones, which are slow. */
    for (int r = 0; r < n; r++)
        line[r] = line[r] < 1e-9f ? 0 : line[r];
}

static void radial(int kind, const float *centres, int m, int depth, const float *inputs,
                   float *out, int n, ptrdiff_t ld)
{
    for (ptrdiff_t i = 0; i < m; i += 4) {
        const int count = m - i < 4 ? (int)(m - i) : 4;
        if (m == 1)
            (kind == ELMX_NODE_MANHATTAN ? lone_absolute_distances : lone_squared_distances)(
                centres, depth, inputs, out, n, ld);
        else
            (kind == ELMX_NODE_MANHATTAN ? absolute_distances : squared_distances)(
                centres + i * depth, count, depth, inputs, out + i * ld, n, ld);
        for (int j = 0; j < count; j++)
            apply_profile(kind, out + (i + j) * ld, n);
    }
}

/* Spelt out, so that a row alone is rounded just as it is in a batch. */
#ifdef FP_FAST_FMA
#define multiply_add fma
#define multiply_addf fmaf
#else
#define multiply_add(a, b, c) ((a) * (b) + (c))
#define multiply_addf multiply_add
#endif

static inline float times_ramp(float product, float slope, float x, float offset)
{
    float ramp = multiply_addf(slope, x, offset);
    ramp = ramp < 1 ? ramp : 1;
    /* Rounding must not leave a trace at the foot: most values are exactly 0. */
    return ramp < 1e-4f ? 0 : product * ramp;
}

/* `times_ramp` for a vector of rows. Compilers do not find these few instructions themselves. */
#if defined(__AVX512F__)
typedef vector ramp_rows;
INLINE vector times_ramps(vector product, float slope, vector x, float offset)
{
    __m512 ramp = _mm512_fmadd_ps(_mm512_set1_ps(slope), x, _mm512_set1_ps(offset));
    ramp = _mm512_min_ps(ramp, _mm512_set1_ps(1));
    return _mm512_maskz_mul_ps(_mm512_cmp_ps_mask(ramp, _mm512_set1_ps(1e-4f), _CMP_GE_OQ), product,
                               ramp);
}
#elif defined(__AVX2__)
typedef vector ramp_rows;
INLINE vector times_ramps(vector product, float slope, vector x, float offset)
{
    __m256 ramp = _mm256_fmadd_ps(_mm256_set1_ps(slope), x, _mm256_set1_ps(offset));
    ramp = _mm256_min_ps(ramp, _mm256_set1_ps(1));
    return _mm256_and_ps(_mm256_cmp_ps(ramp, _mm256_set1_ps(1e-4f), _CMP_GE_OQ), product * ramp);
}
#else
typedef float ramp_rows;
#define times_ramps times_ramp
#endif

#ifdef __AVX2__
#define EACH_GROUP UNROLLED for (int v = 0; v < GROUPS; v++)
#else
#define EACH_GROUP KEEP_LOOP for (int v = 0; v < GROUPS; v++)
#endif

static void ramps(const int *which, const float *slopes, const float *offsets, int m, int depth,
                  const float *inputs, ptrdiff_t input_ld, float *out, int n, ptrdiff_t ld)
{
    enum { GROUPS = ELMX_NODE_ROWS * sizeof(float) / sizeof(ramp_rows) };
    for (ptrdiff_t i = 0; i < m; i++)
        for (int first = 0; first < n; first += ELMX_NODE_ROWS) {
            ramp_rows product[GROUPS];
            EACH_GROUP product[v] = (ramp_rows){0} + 1;
            for (ptrdiff_t k = i * depth; k < (i + 1) * depth; k++) {
                if (which[k] < 0)
                    continue;
                const ramp_rows *x = (const ramp_rows *)(inputs + which[k] * input_ld + first);
                const float slope = slopes[k], offset = offsets[k];
                EACH_GROUP product[v] = times_ramps(product[v], slope, x[v], offset);
            }
            EACH_GROUP ((ramp_rows *)(out + i * ld + first))[v] = product[v];
        }
}

static int row_ramps(const int *which, const float *slopes, const float *offsets, int m, int depth,
                     const float *restrict row, int n_inputs, float *restrict out)
{
    int is_outside = 0;
    for (ptrdiff_t k = 0; k < (ptrdiff_t)m * depth; k++)
        is_outside |= (unsigned)which[k] >= (unsigned)n_inputs;
    if (is_outside)
        return 0;
    for (int i = 0; i < m; i++)
        out[i] = 1;
    for (int k = 0; k < depth; k++, which += m, slopes += m, offsets += m)
        for (int i = 0; i < m; i++)
            out[i] = times_ramp(out[i], slopes[i], row[which[i]], offsets[i]);
    return 1;
}

static void scaled_copy(const float *lines, int m, int n, ptrdiff_t ld, const float *factors,
                        float *out)
{
    for (ptrdiff_t i = 0; i < m; i++)
        for (int r = 0; r < n; r++)
            out[i * ld + r] = lines[i * ld + r] * factors[r];
}

static void weigh(const double *coef, int m, int k, const float *lines, double *out, int n,
                  ptrdiff_t ld)
{
    for (int first = 0; first < n; first += ELMX_NODE_ROWS)
        for (ptrdiff_t j = 0; j < k; j++) {
            double sums[ELMX_NODE_ROWS];
            memcpy(sums, out + j * ld + first, sizeof sums);
            for (ptrdiff_t i = 0; i < m; i++)
                for (int r = 0; r < ELMX_NODE_ROWS; r++)
                    sums[r] = multiply_add(coef[i * k + j], lines[i * ld + first + r], sums[r]);
            memcpy(out + j * ld + first, sums, sizeof sums);
        }
}

static double row_weigh(const double *coef, int m, int k, const float *values)
{
    double sum = 0;
    for (ptrdiff_t i = 0; i < m; i++)
        sum = multiply_add(coef[i * k], values[i], sum);
    return sum;
}
