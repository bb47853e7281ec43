/* The widest vector of `real` in the instruction set. Without GCC's extensions it is one value. */
#ifndef ELMX_VECTORS_H
#define ELMX_VECTORS_H

#ifdef __AVX2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#ifdef __GNUC__
typedef real vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));
#define INLINE static inline __attribute__((always_inline))
/* Clang takes a count for a factor, and would leave a shorter loop as it is. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 8")
#endif
#else
typedef real vector;
#define INLINE static inline
#define UNROLLED
#endif

#define LANES ((int)(sizeof(vector) / sizeof(real)))
#define VECTOR_AT(pointer) (*(vector *)(pointer))

#endif
