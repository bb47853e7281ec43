/* exp and expm1 without branches or calls, so that loops over them vectorise. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#if BITS == 32
typedef uint32_t real_bits;
#define MANTISSA_BITS 23
#define ROUNDER (0x1.8p23f + 127)
/* Smaller values would give subnormal products in a Gram sum, which are slow. */
#define EXP_LOWEST (-40.0f)
#define EXP_HIGHEST 88.0f
#define LN2_HIGH 0.693359375f
#define LN2_LOW (-2.12194440e-4f)
#define real_abs fabsf
#define real_sqrt sqrtf
#define real_copysign copysignf
#else
typedef uint64_t real_bits;
#define MANTISSA_BITS 52
#define ROUNDER (0x1.8p52 + 1023)
#define EXP_LOWEST (-708.0)
#define EXP_HIGHEST 709.0
#define LN2_HIGH 0x1.62e42feep-1
#define LN2_LOW 0x1.a39ef35793c76p-33
#define real_abs fabs
#define real_sqrt sqrt
#define real_copysign copysign
#endif

/* expm1(f) / f for |f| <= ln(2) / 2: a Chebyshev fit, good to the last bit. The even
 * and odd terms are summed apart, which halves the chain of dependent operations. */
static inline real expm1_quotient(real f)
{
    real g = f * f;
#if BITS == 32
    real odd = (1.3933649996e-3f * g + 4.1666464925e-2f) * g + 0.5f;
    real even = (8.3691556677e-3f * g + 0.16666505196f) * g + 1.0f;
#else
    real odd = (((2.7626371065696354e-7 * g + 2.480150431378554e-5) * g
                 + 1.388888893251478e-3) * g + 4.1666666666573066e-2) * g + 0.5000000000000006;
    real even = ((((2.5105217004720745e-8 * g + 2.7557255400206422e-6) * g
                   + 1.9841269874820627e-4) * g + 8.333333333326136e-3) * g
                 + 0.1666666666666667) * g + 1.0;
#endif
    return odd * f + even;
}

/* Split x as n ln(2) + f. Returns f, and sets power to 2^n. Adding ROUNDER leaves
 * n plus the exponent bias in the low bits. */
static inline real reduce(real x, real *power)
{
    real shifted = x * (real)1.4426950408889634 + ROUNDER;
    real n = shifted - ROUNDER;
    real_bits bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits <<= MANTISSA_BITS;
    memcpy(power, &bits, sizeof bits);
    return x - n * LN2_HIGH - n * LN2_LOW;
}

/* exp(x) for x <= EXP_HIGHEST. NaN stays NaN. */
static inline real bounded_exp(real x)
{
    real power, f = reduce(x, &power);
    real value = (f * expm1_quotient(f) + 1) * power;
    return x < EXP_LOWEST ? 0 : value;
}

/* exp(x) - 1 for x <= 0. */
static inline real bounded_expm1(real x)
{
    real power, f = reduce(x, &power);
    real value = f * expm1_quotient(f) * power + (power - 1);
    return x < EXP_LOWEST ? -1 : value;
}
