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

#if BITS == 32
enum { P_TERMS = 6, Q_TERMS = 10, RATIO_END = 14 };

/* FAF as r P(r^2) / Q(r^2), with the coefficients that faf_ratio.py fits. */
static void faf_by_ratio(const float *ratio, float *lines, int m, int n, ptrdiff_t ld,
                         const float *biases)
{
    float p[P_TERMS], q[Q_TERMS];
    memcpy(p, ratio, sizeof p);
    memcpy(q, ratio + P_TERMS, sizeof q);
    for (int i = 0; i < m; i++) {
        float *line = lines + i * ld;
        const float bias = biases[i];
        for (int at = 0; at < n; at++) {
            const float r = line[at] + bias, x = r * r, x2 = x * x;
            /* Pairs of terms halve the chains of dependent operations. */
            const float above = ((p[5] * x + p[4]) * x2 + (p[3] * x + p[2])) * x2
                                + (p[1] * x + p[0]);
            const float even = (((q[8] * x2 + q[6]) * x2 + q[4]) * x2 + q[2]) * x2 + 1;
            const float odd = (((q[9] * x2 + q[7]) * x2 + q[5]) * x2 + q[3]) * x2 + q[1];
            const float value = r * above / (odd * x + even);
            /* NaN is not beyond the end, and so stays. */
            line[at] = x > RATIO_END * RATIO_END ? 0 : value;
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
#if BITS == 32
        if (activation->ratio) {
            faf_by_ratio(activation->ratio, lines, m, n, ld, biases);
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
