/* The vectorised loops, built once per instruction set and precision.
 *
 * They work on tiles. A tile holds one "line" per feature, node or output; a line
 * holds that quantity for consecutive table rows, and lines are `ld` values apart.
 * Vectors run along the rows, so no width is wasted on padding.
 */
#ifndef ELMX_KERNELS_H
#define ELMX_KERNELS_H

#include <stddef.h>

/* The products need the row count `n` to be a multiple of this many bytes. */
#define ELMX_VECTOR_BYTES 64

/* The rows in one panel of an online fit's factor. */
#define ELMX_PANEL 8

/* Kinds from ELMX_GAUSSIAN on need the squared norms of rows and nodes. */
enum {
    ELMX_SOFT_CLIP,
    ELMX_FAF,
    ELMX_SIGMOID,
    ELMX_TANH,
    ELMX_RELU,
    ELMX_HARDLIM,
    ELMX_GAUSSIAN,
    ELMX_GAUSSIAN_SIGNED,
    ELMX_MULTIQUADRIC,
    ELMX_LAPLACIAN,
    ELMX_ANGULAR
};

/* For AutoELM's nodes, the row count `n` must be a multiple of this. */
#define ELMX_NODE_ROWS 64

/* With r the distance from a row to the node's centre: */
enum {
    ELMX_NODE_MANHATTAN,     /* exp(-r), r being the sum of absolute differences */
    ELMX_NODE_LAPLACE,       /* exp(-r) */
    ELMX_NODE_MATERN,        /* (1 + r) exp(-r) */
    ELMX_NODE_GAUSSIAN       /* exp(-r^2 / 2) */
};

/* The nodes that one search for ramps extends, the bins of a column, and the sparse fits that
 * are solved together. */
enum { ELMX_PARENTS = 16, ELMX_BINS = 128, ELMX_FITS = 8 };

/* For each parent node p, sums over rows of gradient * p and Hessian * p^2. */
typedef struct {
    float g[ELMX_PARENTS], h[ELMX_PARENTS];
} elmx_cell;

typedef struct {
    float gain[ELMX_PARENTS], slope[ELMX_PARENTS], offset[ELMX_PARENTS];
} elmx_ramps;

typedef struct {
    int kind;
    double s0, a, c, sigma; /* FAF only */
    const float *ratio;     /* FAF as faf_ratio.py fits it, or NULL */
} elmx_activation;

typedef struct {
    /* Turn m lines of dot products w.x into node values, in place. */
    void (*activate)(const elmx_activation *activation, void *lines, int m, int n, ptrdiff_t ld,
                     const void *biases, const void *node_norms, const void *row_norms);
    /* lines[i][r] *= factors[r] */
    void (*scale)(void *lines, int m, int n, ptrdiff_t ld, const void *factors);
    /* The sum of (a[i][r] - b[i][r])^2 over m lines. */
    double (*squared_error)(const void *a, const void *b, int m, int n, ptrdiff_t ld);
    /* out[i][r] = sum over k of a[i * a_line + k * a_depth] * lines[k][r].
     * NULL where BLAS does the products. */
    void (*combine)(const void *a, ptrdiff_t a_line, ptrdiff_t a_depth, int m, int depth,
                    const void *lines, void *out, int n, ptrdiff_t ld);
    /* out[i * out_ld + j] += a[i] . b[j]. Where a == b, only j <= i is reliable. */
    void (*cross)(const void *a, int a_lines, const void *b, int b_lines, int n, ptrdiff_t ld,
                  double *out, ptrdiff_t out_ld);

    /* One panel of an online fit's factor, in float64 only. `row` and `x` start at its diagonal. */
    /* `to` becomes scale * `from`, with `row` rotated in. They may be the same. */
    void (*rotate_in)(const double *from, double scale, double *to, ptrdiff_t n_blocks,
                      double *row);
    /* This panel's share of multiplying x by the inverse of R, and by that of its transpose. */
    void (*substitute_back)(const double *panel, ptrdiff_t n_blocks, double *x);
    void (*substitute_forward)(const double *panel, ptrdiff_t n_blocks, double *x);

    /* AutoELM's nodes. They exist in float32 only. */
    /* m nodes with a centre each, over `depth` lines of inputs. */
    void (*radial)(int kind, const float *centres, int m, int depth, const float *inputs,
                   float *out, int n, ptrdiff_t ld);
    /* m products of up to `depth` ramps clip(slope * input + offset, 0, 1). An input of -1
     * means no ramp. */
    void (*ramps)(const int *which, const float *slopes, const float *offsets, int m, int depth,
                  const float *inputs, ptrdiff_t input_ld, float *out, int n, ptrdiff_t ld);
    /* out[i][r] = lines[i][r] * factors[r] */
    void (*scaled_copy)(const float *lines, int m, int n, ptrdiff_t ld, const float *factors,
                        float *out);
    /* out[j][r] += sum over i of coef[i * k + j] * lines[i][r], summed in float64. */
    void (*weigh)(const double *coef, int m, int k, const float *lines, double *out, int n,
                  ptrdiff_t ld);
    /* `ramps` and `weigh` for one row, to the same last bit. `row_ramps` takes `depth` lines of m
     * ramps, and returns 0 if the row lacks an input. `row_weigh` gives the first output. */
    int (*row_ramps)(const int *which, const float *slopes, const float *offsets, int m, int depth,
                     const float *row, int n_inputs, float *out);
    double (*row_weigh)(const double *coef, int m, int k, const float *values);
    /* The weighted gradients and Hessians of k lines of scores. `hessians` may be NULL. */
    void (*log_loss)(int k, const float *scores, const float *y, const float *weights, int n,
                     ptrdiff_t ld, float *gradients, float *hessians);
    /* One cell for each of n rows, from a line per parent. They are added to `total`. */
    void (*parent_terms)(const float *parents, int n, ptrdiff_t ld, const float *gradients,
                         const float *hessians, elmx_cell *terms, elmx_cell *total);
    /* Add to each bin b the terms of the rows in `order` that lie before ends[b]. */
    void (*histogram)(const elmx_cell *terms, const unsigned short *order,
                      const unsigned short *ends, int n_bins, elmx_cell *out);
    /* Each parent's best ramp on one column, whose bin `mode` is still empty. growth.pyx says
     * which ones are tried. */
    void (*scan)(elmx_cell *histogram, int n_bins, int mode, const elmx_cell *total,
                 const double *spans, int n_spans, float sign, float alpha, float margin,
                 elmx_ramps *out);
    /* With H in CSR form: rows = H coef, and totals += H^T (factors * rows). Either output may
     * be NULL. Without coef, the rows are 1. */
    void (*sparse_product)(const int *starts, const int *nodes, const float *values, ptrdiff_t n,
                           const float *coef, const float *factors, float *rows, float *totals);
    /* The steps of preconditioned conjugate gradients, on m values for each fit. `descend` moves
     * x and gives the residuals' scaled norms. `redirect` makes the next direction, and starts
     * its product with the penalty's part. */
    void (*dots)(const float *a, const float *b, ptrdiff_t m, float *out);
    void (*descend)(const float *step, const float *direction, const float *product,
                    const float *scale, ptrdiff_t m, float *x, float *residual, float *norms);
    void (*redirect)(const float *kept, const float *residual, const float *scale, float alpha,
                      ptrdiff_t m, float *direction, float *product);
    /* For one point and n centres, of which `line` holds one coordinate. In turn, `out` gains
     * factor * line + constant; |to - line| - |from - line|; and the coordinate's term in the
     * distance. */
    void (*add_line)(const float *line, float factor, float constant, int n, float *out);
    void (*move_absolute)(const float *line, float from, float to, int n, float *out);
    void (*add_distances)(int kind, const float *line, float at, int n, float *out);
    /* out[j] += the nodes' values at these distances, weighted by line j of k in `coef`. */
    void (*weigh_profile)(int kind, const float *distances, int n, const float *coef, int k,
                          ptrdiff_t ld, double *out);
} elmx_kernels;

/* Level 0 is the baseline, 1 is AVX2 with FMA, and 2 is AVX-512. */
int elmx_best_level(void);
const elmx_kernels *elmx_kernels_at(int level, int single);

#endif
