/* One table of kernels. The build sets BITS, VARIANT and the instruction set. */
#include "kernels.h"

#if BITS == 32
typedef float real;
#else
typedef double real;
#endif

#include "activations.h"
#include "lines.h"

#ifdef __AVX2__
#include "products.h"
#endif
#if BITS == 64
#include "panels.h"
#endif
#if BITS == 32
#include "nodes.h"
#include "growth.h"
#include "sparse.h"
#include "log_loss.h"
#include "walks.h"
#endif

const elmx_kernels VARIANT = {
    .activate = activate,
    .scale = scale,
    .squared_error = squared_error,
#ifdef __AVX2__
    .combine = combine,
    .cross = cross,
#endif
#if BITS == 64
    .rotate_in = rotate_in,
    .substitute_back = substitute_back,
    .substitute_forward = substitute_forward,
#endif
#if BITS == 32
    .radial = radial,
    .ramps = ramps,
    .scaled_copy = scaled_copy,
    .weigh = weigh,
    .row_ramps = row_ramps,
    .row_weigh = row_weigh,
    .parent_terms = parent_terms,
    .histogram = histogram,
    .scan = scan,
    .sparse_product = sparse_product,
    .dots = dots,
    .log_loss = log_loss,
    .descend = descend,
    .redirect = redirect,
    .add_line = add_line,
    .move_absolute = move_absolute,
    .add_distances = add_distances,
    .weigh_profile = weigh_profile,
#endif
};
