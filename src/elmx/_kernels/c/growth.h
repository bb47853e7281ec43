/* The search for the ramp that best extends a node. Vectors run across ELMX_PARENTS nodes, so
 * one addition puts a row into the histograms of them all. */

#define EACH_PARENT KEEP_LOOP for (int p = 0; p < ELMX_PARENTS; p++)

static void parent_terms(const float *parents, int n, ptrdiff_t ld, const float *gradients,
                         const float *hessians, elmx_cell *restrict terms)
{
    for (int r = 0; r < n; r++)
        for (int p = 0; p < ELMX_PARENTS; p++)
            terms[r].g[p] = parents[p * ld + r];
    for (int r = 0; r < n; r++) {
        const float g = gradients[r], h = hessians[r];
        EACH_PARENT {
            const float value = terms[r].g[p];
            terms[r].g[p] = value * g;
            terms[r].h[p] = value * value * h;
        }
    }
}

static inline void add_cell(elmx_cell *restrict to, const elmx_cell *restrict from)
{
    EACH_PARENT {
        to->g[p] += from->g[p];
        to->h[p] += from->h[p];
    }
}

static void histograms(const elmx_cell *terms, int n, const float *const inputs[4],
                       elmx_cell *out)
{
    enum { RUN = 256 };
    int bins[4][RUN];
    for (int first = 0; first < n; first += RUN) {
        const int count = n - first < RUN ? n - first : RUN;
        for (int c = 0; c < 4; c++)
            for (int r = 0; r < count; r++)
                bins[c][r] = ((int)(inputs[c][first + r] + 0.5f) & (ELMX_BINS - 1)) + c * ELMX_BINS;
        /* Four columns at a time, since runs of rows in one bin wait on each other. */
        for (int r = 0; r < count; r++) {
            const elmx_cell term = terms[first + r];
            add_cell(out + bins[0][r], &term);
            add_cell(out + bins[1][r], &term);
            add_cell(out + bins[2][r], &term);
            add_cell(out + bins[3][r], &term);
        }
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

static void scan(const elmx_cell *histogram, int n_bins, const double *spans, int n_spans,
                 float sign, float alpha, float margin, elmx_ramps *out)
{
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
