/* The activations, as plain loops that the compiler vectorises. */
#include "exponential.h"

#define SOFT_CLIP_LIMIT 4

/* z / sqrt(1 + (z / limit)^2). Far out z^2 would overflow, and the value is the limit. */
static inline real soft_clip(real z)
{
    real value = z / real_sqrt(1 + z * z * ((real)1 / (SOFT_CLIP_LIMIT * SOFT_CLIP_LIMIT)));
    return real_abs(z) > (real)1e15 ? real_copysign(SOFT_CLIP_LIMIT, z) : value;
}

static inline real faf_argument(real r, real top_slope, real a, real c, real decay)
{
    return (top_slope - a * bounded_exp((r - c) * (r - c) * decay)) * r;
}

static inline real u_sech_u(real u)
{
    real e = bounded_exp(-real_abs(u));
    real value = u * e / (e * e * (real)0.5 + (real)0.5);
    return -real_abs(u) < EXP_LOWEST ? 0 : value;
}

static inline real sigmoid(real r)
{
    real value = 1 / (1 + bounded_exp(-r));
    return r < EXP_LOWEST ? 0 : value;
}

static inline real hyperbolic_tangent(real r)
{
    real e = bounded_expm1(-2 * real_abs(r));
    return real_copysign(e / (2 + e), r);
}

static inline real signed_gaussian(real exponent)
{
    real value = bounded_exp(exponent);
    return exponent > EXP_HIGHEST ? (real)INFINITY : value;
}

static inline real squared_distance(real dot, real row_norm, real node_norm)
{
    real value = row_norm + node_norm - 2 * dot;
    return value < 0 ? 0 : value;
}

/* A zero vector counts as being at a right angle to every other. */
static inline real squared_angle(real dot, real row_norm, real node_norm)
{
    double lengths = sqrt((double)row_norm * node_norm);
    double cosine = lengths == 0 ? 0 : dot / lengths;
    double angle = acos(cosine > 1 ? 1 : cosine < -1 ? -1 : cosine);
    return (real)(angle * angle);
}

#if BITS == 32 && defined(__AVX512F__)
#include <immintrin.h>

#define HAS_PIECES
enum { PIECES = 32, PIECE_DEGREE = 5, PIECE_SHIFT = MANTISSA_BITS - 3, PIECES_END = 15 };

/* Two registers hold one coefficient of every piece, and one instruction picks from them. */
static void faf_by_pieces(const float *pieces, float *lines, int m, int n, ptrdiff_t ld,
                          const float *biases)
{
    const __m512 one = _mm512_set1_ps(1), sign = _mm512_set1_ps(-0.0f);
    const __m512 leading_bits = _mm512_castsi512_ps(_mm512_set1_epi32(-(1 << PIECE_SHIFT)));
    /* The exponent of 1 ends in binary 11, so the first octave comes last in the index. */
    const __m512i order = _mm512_setr_epi32(8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                            22, 23);
    __m512 low[PIECE_DEGREE + 1], high[PIECE_DEGREE + 1];
    for (int k = 0; k <= PIECE_DEGREE; k++) {
        const __m512 first = _mm512_loadu_ps(pieces + k * PIECES);
        const __m512 second = _mm512_loadu_ps(pieces + k * PIECES + PIECES / 2);
        low[k] = _mm512_permutex2var_ps(first, order, second);
        high[k] = _mm512_permutex2var_ps(second, order, first);
    }
    for (int i = 0; i < m; i++) {
        float *line = lines + i * ld;
        for (int at = 0; at < n; at += 16) {
            const __m512 r = _mm512_loadu_ps(line + at) + biases[i], size = _mm512_abs_ps(r);
            const __m512 start = _mm512_and_ps(size + one, leading_bits);
            const __m512i piece = _mm512_srli_epi32(_mm512_castps_si512(start), PIECE_SHIFT);
            const __m512 offset = size - (start - one);
            __m512 value = _mm512_permutex2var_ps(low[PIECE_DEGREE], piece, high[PIECE_DEGREE]);
            for (int k = PIECE_DEGREE - 1; k >= 0; k--)
                value = value * offset + _mm512_permutex2var_ps(low[k], piece, high[k]);
            /* NaN is not at the end or beyond it, and so stays. */
            const __mmask16 inside =
                _mm512_cmp_ps_mask(start, _mm512_set1_ps(PIECES_END + 1), _CMP_NGE_UQ);
            _mm512_storeu_ps(line + at, _mm512_maskz_xor_ps(inside, value, _mm512_and_ps(r, sign)));
        }
    }
}
#endif

#define EACH_VALUE(expression)                                                                    \
    for (int i = 0; i < m; i++) {                                                                 \
        real *line = (real *)lines + i * ld;                                                      \
        const real b = biases ? ((const real *)biases)[i] : 0;                                    \
        const real node_norm = node_norms ? ((const real *)node_norms)[i] : 0;                    \
        (void)node_norm;                                                                          \
        for (int r = 0; r < n; r++) {                                                             \
            const real dot = line[r];                                                             \
            line[r] = (expression);                                                               \
        }                                                                                         \
    }

#define DISTANCE2 squared_distance(dot, ((const real *)row_norms)[r], node_norm)
#define ANGLE2 squared_angle(dot, ((const real *)row_norms)[r], node_norm)

static void activate(const elmx_activation *activation, void *lines, int m, int n, ptrdiff_t ld,
                     const void *biases, const void *node_norms, const void *row_norms)
{
    const real a = (real)activation->a, c = (real)activation->c;
    const real top_slope = (real)(activation->s0 + activation->a);
    const real decay = (real)(-0.5 / (activation->sigma * activation->sigma));

    switch (activation->kind) {
    case ELMX_SOFT_CLIP:
        EACH_VALUE(soft_clip(dot + b));
        break;
    case ELMX_FAF:
#ifdef HAS_PIECES
        if (activation->pieces) {
            faf_by_pieces(activation->pieces, lines, m, n, ld, biases);
            break;
        }
#endif
        /* Two short loops overlap their iterations far better than one long loop does. */
        EACH_VALUE(faf_argument(dot + b, top_slope, a, c, decay));
        EACH_VALUE(u_sech_u(dot));
        break;
    case ELMX_SIGMOID:
        EACH_VALUE(sigmoid(dot + b));
        break;
    case ELMX_TANH:
        EACH_VALUE(hyperbolic_tangent(dot + b));
        break;
    case ELMX_RELU:
        EACH_VALUE(dot + b < 0 ? 0 : dot + b);
        break;
    case ELMX_HARDLIM:
        EACH_VALUE(dot + b >= 0 ? 1 : dot + b < 0 ? 0 : (real)NAN);
        break;
    case ELMX_GAUSSIAN:
        EACH_VALUE(bounded_exp(-real_abs(b) * DISTANCE2));
        break;
    case ELMX_GAUSSIAN_SIGNED:
        EACH_VALUE(signed_gaussian(-b * DISTANCE2));
        break;
    case ELMX_MULTIQUADRIC:
        EACH_VALUE(real_sqrt(DISTANCE2 + b * b));
        break;
    case ELMX_LAPLACIAN:
        EACH_VALUE(bounded_exp(-real_abs(b) * real_sqrt(DISTANCE2)));
        break;
    case ELMX_ANGULAR:
        EACH_VALUE(bounded_exp(-real_abs(b) * ANGLE2));
    }
}
