/* The search for the ramp that best extends a node. Vectors run across ELMX_PARENTS nodes, so
 * one addition puts a row into the histograms of them all. */

#include "vectors.h"

#define EACH_PARENT KEEP_LOOP for (int p = 0; p < ELMX_PARENTS; p++)
#define CELL_VECTORS (2 * ELMX_PARENTS / LANES)
#define EACH_PART UNROLLED for (int v = 0; v < CELL_VECTORS; v++)
#define PART(cell) ((vector *)(cell))[v]

/* Eight lines of eight rows become the first eight gradient terms of eight cells. */
INLINE void transpose(const float *lines, ptrdiff_t ld, float *restrict out)
{
#ifdef __AVX2__
    UNROLLED for (int half = 0; half < 8; half += 4) {
        __m256 x[4];
        UNROLLED for (int i = 0; i < 4; i++)
            x[i] = _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(lines + i * ld + half)),
                                        _mm_loadu_ps(lines + (i + 4) * ld + half), 1);
        const __m256 a = _mm256_unpacklo_ps(x[0], x[1]), b = _mm256_unpacklo_ps(x[2], x[3]);
        const __m256 c = _mm256_unpackhi_ps(x[0], x[1]), d = _mm256_unpackhi_ps(x[2], x[3]);
        float *to = out + half * 2 * ELMX_PARENTS;
        _mm256_storeu_ps(to, _mm256_shuffle_ps(a, b, 0x44));
        _mm256_storeu_ps(to + 2 * ELMX_PARENTS, _mm256_shuffle_ps(a, b, 0xee));
        _mm256_storeu_ps(to + 4 * ELMX_PARENTS, _mm256_shuffle_ps(c, d, 0x44));
        _mm256_storeu_ps(to + 6 * ELMX_PARENTS, _mm256_shuffle_ps(c, d, 0xee));
    }
#else
    for (int r = 0; r < 8; r++)
        for (int p = 0; p < 8; p++)
            out[r * 2 * ELMX_PARENTS + p] = lines[p * ld + r];
#endif
}

static void parent_terms(const float *parents, int n, ptrdiff_t ld, const float *gradients,
                         const float *hessians, elmx_cell *terms, elmx_cell *total)
{
    enum { HALF = CELL_VECTORS / 2 };
    for (int r = 0; r < n; r += 8)
        for (int p = 0; p < ELMX_PARENTS; p += 8)
            transpose(parents + p * ld + r, ld, terms[r].g + p);
    vector sums[CELL_VECTORS];
    EACH_PART sums[v] = (vector){0};
    for (int r = 0; r < n; r++) {
        const float g = gradients[r], h = hessians[r];
        vector *term = (vector *)(terms + r);
        UNROLLED for (int v = 0; v < HALF; v++) {
            const vector value = term[v];
            sums[v] += term[v] = value * g;
            sums[HALF + v] += term[HALF + v] = value * value * h;
        }
    }
    EACH_PART PART(total) += sums[v];
}

INLINE void add_cell(elmx_cell *to, const elmx_cell *from)
{
    EACH_PART PART(to) += PART(from);
}

static void histogram(const elmx_cell *terms, const unsigned short *order,
                      const unsigned short *ends, int n_bins, elmx_cell *out)
{
    for (int b = 0, i = 0; b < n_bins; b++) {
        vector sums[CELL_VECTORS];
        const int end = ends[b];
        EACH_PART sums[v] = PART(out + b);
        /* Two rows at a time, so that fewer additions wait on each other. */
        for (; i + 1 < end; i += 2)
            EACH_PART sums[v] += PART(terms + order[i]) + PART(terms + order[i + 1]);
        if (i < end) {
            EACH_PART sums[v] += PART(terms + order[i]);
            i++;
        }
        EACH_PART PART(out + b) = sums[v];
    }
}

/* Give the bin that was not read what the others leave of the total. */
static void fill_mode(elmx_cell *histogram, int n_bins, int mode, const elmx_cell *total)
{
    elmx_cell others = {{0}, {0}};
    for (int b = 0; b < n_bins; b++)
        add_cell(&others, histogram + b);
    EACH_PARENT {
        const float left = total->h[p] - others.h[p];
        /* What is left by rounding alone must not pass for rows. */
        const int has_rows = left > 2e-6f * total->h[p];
        histogram[mode].g[p] = has_rows ? total->g[p] - others.g[p] : 0;
        histogram[mode].h[p] = has_rows ? left : 0;
    }
}

/* The two sides of a ramp add up to the parent, whose Hessian sum is `total`. */
static inline void offer(elmx_ramps *restrict best, const elmx_cell *restrict rising,
                         const elmx_cell *restrict falling, const float *restrict total, float sign,
                         float alpha, float margin, float slope, float offset)
{
    EACH_PARENT {
        const float shared = 0.5f * (total[p] - rising->h[p] - falling->h[p]);
        const float a = rising->h[p] + alpha, b = falling->h[p] + alpha;
        const float up = b * rising->g[p] - shared * falling->g[p];
        const float down = a * falling->g[p] - shared * rising->g[p];
        const float gain =
            (up * rising->g[p] + down * falling->g[p]) / (a * b - shared * shared) - margin;
        /* The factor keeps rounding from choosing between ramps that are equal on these rows. */
        const int wins = (gain > best->gain[p] * 1.0001f) & (sign * (up - down) <= 0);
        best->gain[p] = wins ? gain : best->gain[p];
        best->slope[p] = wins ? slope : best->slope[p];
        best->offset[p] = wins ? offset : best->offset[p];
    }
}

static void scan(elmx_cell *histogram, int n_bins, int mode, const elmx_cell *total,
                 const double *spans, int n_spans, float sign, float alpha, float margin,
                 elmx_ramps *out)
{
    fill_mode(histogram, n_bins, mode, total);
    /* The sums over the bins up to b, and from b on. */
    elmx_cell below[ELMX_BINS], above[ELMX_BINS];
    elmx_ramps best = {{0}, {0}, {0}};
    const int last = n_bins - 1;
    below[0] = histogram[0];
    above[last] = histogram[last];
    for (int b = 1; b <= last; b++) {
        below[b] = below[b - 1];
        add_cell(below + b, histogram + b);
        above[last - b] = above[last - b + 1];
        add_cell(above + last - b, histogram + last - b);
    }
    float whole[ELMX_PARENTS];
    EACH_PARENT best.gain[p] = whole[p] = above->g[p] * above->g[p] / (above->h[p] + alpha);
    for (int s = 0; s < (last > 1 ? n_spans : 1); s++) {
        int low = (int)(spans[2 * s] * last), high = (int)(spans[2 * s + 1] * last + 1);
        low = low < 0 ? 0 : low < last ? low : last - 1;
        high = high > last ? last : high > low ? high : low + 1;
        const float slope = 1.0f / (high - low);
        elmx_cell rising = above[high], falling = below[low];
        for (int b = low + 1; b < high; b++) {
            const float up = (b - low) * slope, down = 1 - up;
            EACH_PARENT {
                rising.g[p] += histogram[b].g[p] * up;
                rising.h[p] += histogram[b].h[p] * (up * up);
                falling.g[p] += histogram[b].g[p] * down;
                falling.h[p] += histogram[b].h[p] * (down * down);
            }
        }
        offer(&best, &rising, &falling, above->h, sign, alpha, 0, slope, -low * slope);
    }
    for (int b = 0; b < last; b++)
        offer(&best, above + b + 1, below + b, above->h, sign, alpha, margin, 1, -b);
    EACH_PARENT best.gain[p] -= whole[p];
    *out = best;
}
