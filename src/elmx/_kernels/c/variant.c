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
const elmx_kernels VARIANT = {activate, scale, squared_error, combine, cross};
#else
const elmx_kernels VARIANT = {activate, scale, squared_error, NULL, NULL};
#endif
