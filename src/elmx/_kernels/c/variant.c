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
#if BITS == 32
#include "nodes.h"
#endif

const elmx_kernels VARIANT = {
    .activate = activate,
    .scale = scale,
    .squared_error = squared_error,
#ifdef __AVX2__
    .combine = combine,
    .cross = cross,
#endif
#if BITS == 32
    .radial = radial,
    .ramps = ramps,
    .standardise = standardise,
    .weigh = weigh,
#endif
};
