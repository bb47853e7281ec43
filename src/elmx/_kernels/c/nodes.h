/* AutoELM's kinds of node, built once per instruction set. Tiles are as in kernels.h. */
#ifndef ELMX_NODES_H
#define ELMX_NODES_H

#include <stddef.h>

/* The row count `n` must be a multiple of this. */
#define ELMX_NODE_ROWS 64

/* With r the distance from a row to the node's centre: */
enum {
    ELMX_NODE_MANHATTAN,     /* exp(-r), r being the sum of absolute differences */
    ELMX_NODE_LAPLACE,       /* exp(-r) */
    ELMX_NODE_LAPLACE_SLOPE, /* exp(-r) / r, and 0 at the centre */
    ELMX_NODE_MATERN,        /* (1 + r) exp(-r) */
    ELMX_NODE_GAUSSIAN       /* exp(-r^2 / 2) */
};

typedef struct {
    /* m nodes with a centre each, over `depth` lines of inputs. */
    void (*radial)(int kind, const float *centres, int m, int depth, const float *inputs,
                   float *out, int n, ptrdiff_t ld);
    /* m products of up to `depth` ramps clip(slope * input + offset, 0, 1). An input of -1
     * means no ramp. */
    void (*ramps)(const int *which, const float *slopes, const float *offsets, int m, int depth,
                  const float *inputs, ptrdiff_t input_ld, float *out, int n, ptrdiff_t ld);
    /* lines[i][r] = (lines[i][r] - shifts[i]) * factors[r] */
    void (*standardise)(float *lines, int m, int n, ptrdiff_t ld, const float *shifts,
                        const float *factors);
    /* out[j][r] = sum over i of coef[i * k + j] * lines[i][r], summed in float64. */
    void (*weigh)(const double *coef, int m, int k, const float *lines, double *out, int n,
                  ptrdiff_t ld);
} elmx_node_kernels;

extern const elmx_node_kernels elmx_nodes_baseline;
#ifdef ELMX_X86_VARIANTS
extern const elmx_node_kernels elmx_nodes_avx2, elmx_nodes_avx512;
#define ELMX_NODE_KERNELS(level)                                                                  \
    ((level) == 2 ? &elmx_nodes_avx512 : (level) == 1 ? &elmx_nodes_avx2 : &elmx_nodes_baseline)
#else
#define ELMX_NODE_KERNELS(level) (&elmx_nodes_baseline)
#endif

#endif
