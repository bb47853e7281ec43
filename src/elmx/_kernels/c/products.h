/* Register-blocked matrix products for AVX2 and AVX-512.
 *
 * BLAS copies both operands into its own layout on every call. At the widths of an
 * ELM that costs as much as the product, and a tile is already laid out well.
 */
#include "vectors.h"

#ifdef __AVX512F__
#define COMBINE_VECTORS 4
#define CROSS_LINES 6
#else
#define COMBINE_VECTORS 2
#define CROSS_LINES 3
#endif
#define COMBINE_LINES 6
/* The lines that `cross` streams again and again should stay in the level 2 cache. */
#define PANEL_BYTES (320 * 1024)

INLINE vector load(const real *from)
{
    vector value = *(const vector *)from;
    __asm__("" : "+v"(value)); /* Keep it in a register: the compiler would load it per use. */
    return value;
}

/* ---- combine ---- */

INLINE void combine_block(const int m, const int vectors, const real *a, ptrdiff_t a_line,
                          ptrdiff_t a_depth, int depth, const real *lines, real *out, ptrdiff_t ld)
{
    vector sums[COMBINE_LINES][COMBINE_VECTORS], x[COMBINE_VECTORS];
    UNROLLED for (int i = 0; i < m; i++)
        UNROLLED for (int v = 0; v < vectors; v++)
            sums[i][v] = (vector){0};
    for (int k = 0; k < depth; k++, a += a_depth, lines += ld) {
        UNROLLED for (int v = 0; v < vectors; v++)
            x[v] = load(lines + v * LANES);
        UNROLLED for (int i = 0; i < m; i++)
            UNROLLED for (int v = 0; v < vectors; v++)
                sums[i][v] += a[i * a_line] * x[v];
    }
    UNROLLED for (int i = 0; i < m; i++)
        UNROLLED for (int v = 0; v < vectors; v++)
            *(vector *)(out + i * ld + v * LANES) = sums[i][v];
}

INLINE void combine_rows(const int vectors, const real *a, ptrdiff_t a_line, ptrdiff_t a_depth,
                         int m, int depth, const real *lines, real *out, ptrdiff_t ld)
{
#define BLOCKS_OF(count)                                                                          \
    for (; m >= count; m -= count, a += count * a_line, out += count * ld)                        \
    combine_block(count, vectors, a, a_line, a_depth, depth, lines, out, ld)
    BLOCKS_OF(COMBINE_LINES);
    BLOCKS_OF(4);
    BLOCKS_OF(2);
    BLOCKS_OF(1);
#undef BLOCKS_OF
}

static void combine(const void *a, ptrdiff_t a_line, ptrdiff_t a_depth, int m, int depth,
                    const void *lines, void *out, int n, ptrdiff_t ld)
{
    const real *from = lines;
    real *to = out;
    int r = 0;
    for (; r + COMBINE_VECTORS * LANES <= n; r += COMBINE_VECTORS * LANES)
        combine_rows(COMBINE_VECTORS, a, a_line, a_depth, m, depth, from + r, to + r, ld);
    for (; r < n; r += LANES)
        combine_rows(1, a, a_line, a_depth, m, depth, from + r, to + r, ld);
}

/* ---- cross ---- */

#ifdef __AVX512F__
#define WIDE(operation) _mm512_##operation
#define fold_ps(x) (_mm512_castps512_ps256(x) + _mm512_extractf32x8_ps(x, 1))
#define fold_pd(x) (_mm512_castpd512_pd256(x) + _mm512_extractf64x4_pd(x, 1))
#else
#define WIDE(operation) _mm256_##operation
#define fold_ps(x) (x)
#define fold_pd(x) (x)
#endif

/* The sum of each of four vectors, as four doubles. */
INLINE __m256d sum_lanes(const vector s[4])
{
#if BITS == 32
    vector first = WIDE(unpacklo_ps)(s[0], s[1]) + WIDE(unpackhi_ps)(s[0], s[1]);
    vector second = WIDE(unpacklo_ps)(s[2], s[3]) + WIDE(unpackhi_ps)(s[2], s[3]);
    vector all = WIDE(shuffle_ps)(first, second, 0x44) + WIDE(shuffle_ps)(first, second, 0xee);
    __m256 halves = fold_ps(all);
    return _mm256_cvtps_pd(_mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1));
#else
    vector first = WIDE(unpacklo_pd)(s[0], s[1]) + WIDE(unpackhi_pd)(s[0], s[1]);
    vector second = WIDE(unpacklo_pd)(s[2], s[3]) + WIDE(unpackhi_pd)(s[2], s[3]);
    __m256d x = fold_pd(first), y = fold_pd(second);
    return _mm256_permute2f128_pd(x, y, 0x20) + _mm256_permute2f128_pd(x, y, 0x31);
#endif
}

/* m lines of a against four of b. Past the last line of b, that line is read again. */
INLINE void cross_block(const int m, const real *a, const real *b, int b_left, int n,
                        ptrdiff_t ld, double *out, ptrdiff_t out_ld)
{
    vector sums[CROSS_LINES][4], x[CROSS_LINES], y[4];
    const real *b_line[4];
    UNROLLED for (int j = 0; j < 4; j++) {
        b_line[j] = b + (j < b_left ? j : b_left - 1) * ld;
        UNROLLED for (int i = 0; i < m; i++)
            sums[i][j] = (vector){0};
    }
    for (ptrdiff_t r = 0; r < n; r += LANES) {
        /* Hold the shorter side in registers, and stream the other. */
        if (CROSS_LINES < 4) {
            UNROLLED for (int i = 0; i < m; i++)
                x[i] = load(a + i * ld + r);
            UNROLLED for (int j = 0; j < 4; j++) {
                y[j] = load(b_line[j] + r);
                UNROLLED for (int i = 0; i < m; i++)
                    sums[i][j] += x[i] * y[j];
            }
        } else {
            UNROLLED for (int j = 0; j < 4; j++)
                y[j] = load(b_line[j] + r);
            UNROLLED for (int i = 0; i < m; i++) {
                x[i] = load(a + i * ld + r);
                UNROLLED for (int j = 0; j < 4; j++)
                    sums[i][j] += x[i] * y[j];
            }
        }
    }
    UNROLLED for (int i = 0; i < m; i++) {
        __m256d dots = sum_lanes(sums[i]);
        double *to = out + i * out_ld;
        if (__builtin_expect(b_left >= 4, 1))
            _mm256_storeu_pd(to, _mm256_loadu_pd(to) + dots);
        else
            for (int j = 0; j < b_left; j++)
                to[j] += dots[j];
    }
}

static void cross(const void *a, int a_lines, const void *b, int b_lines, int n, ptrdiff_t ld,
                  double *out, ptrdiff_t out_ld)
{
    const int lower = a == b;
    const int panel = (int)(PANEL_BYTES / (ld * sizeof(real)) / 4 + 1) * 4;
    for (int first = 0; first < b_lines; first += panel) {
        const int last = first + panel < b_lines ? first + panel : b_lines;
        int i = lower ? first : 0;
        while (i < a_lines) {
            /* The odd lines go first, where the triangle is narrow. */
            const int odd = (a_lines - i) % CROSS_LINES;
            const int m = odd == 0 ? CROSS_LINES : odd == 1 ? 1 : 2;
            const int stop = lower && i + m < last ? i + m : last;
#define BLOCKS_OF(count)                                                                          \
    for (int j = first; j < stop; j += 4)                                                         \
    cross_block(count, (const real *)a + i * ld, (const real *)b + j * ld, b_lines - j, n, ld,    \
                out + i * out_ld + j, out_ld)
            if (m == CROSS_LINES)
                BLOCKS_OF(CROSS_LINES);
            else if (m == 2)
                BLOCKS_OF(2);
            else
                BLOCKS_OF(1);
#undef BLOCKS_OF
            i += m;
        }
    }
}
