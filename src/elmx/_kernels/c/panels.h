/* Updates and solves with an upper triangle R that is stored in panels of ELMX_PANEL rows.
 *
 * A panel is a run of square blocks, the first on the diagonal, each stored by rows. A pass then
 * reads memory in order, and its loops have no remainders.
 */
#include <math.h>

#include "vectors.h"

enum { SIDE = ELMX_PANEL, AREA = ELMX_PANEL * ELMX_PANEL };

static inline double safe_length(double a, double b)
{
    double length = sqrt(a * a + b * b);
    return length > 1e-150 && length < 1e150 ? length : hypot(a, b);
}

static void rotate_in(const double *from, double scale, double *to, ptrdiff_t n_blocks, double *row)
{
    double cosines[SIDE], sines[SIDE], scaled_cosines[SIDE], scaled_sines[SIDE];
    UNROLLED for (int i = 0; i < SIDE; i++) {
        const double pivot = scale * from[i * SIDE + i], length = safe_length(pivot, row[i]);
        const double cosine = cosines[i] = length == 0 ? 1 : pivot / length;
        const double sine = sines[i] = length == 0 ? 0 : row[i] / length;
        scaled_cosines[i] = scale * cosine;
        scaled_sines[i] = scale * sine;
        UNROLLED for (int j = 0; j < SIDE; j += LANES) {
            const vector old = scale * VECTOR_AT(from + i * SIDE + j), rest = VECTOR_AT(row + j);
            VECTOR_AT(to + i * SIDE + j) = cosine * old + sine * rest;
            VECTOR_AT(row + j) = cosine * rest - sine * old;
        }
        UNROLLED for (int j = 0; j < i; j++)
            to[i * SIDE + j] = 0;
    }
    for (ptrdiff_t block = 1; block < n_blocks; block++) {
        vector rest[SIDE / LANES];
        UNROLLED for (int j = 0; j < SIDE / LANES; j++)
            rest[j] = VECTOR_AT(row + block * SIDE + j * LANES);
        UNROLLED for (int i = 0; i < SIDE; i++) {
            UNROLLED for (int j = 0; j < SIDE / LANES; j++) {
                const ptrdiff_t at = block * AREA + i * SIDE + j * LANES;
                const vector old = VECTOR_AT(from + at);
                VECTOR_AT(to + at) = scaled_cosines[i] * old + sines[i] * rest[j];
                rest[j] = cosines[i] * rest[j] - scaled_sines[i] * old;
            }
        }
        UNROLLED for (int j = 0; j < SIDE / LANES; j++)
            VECTOR_AT(row + block * SIDE + j * LANES) = rest[j];
    }
}

static void substitute_back(const double *panel, ptrdiff_t n_blocks, double *x)
{
    vector sums[SIDE] = {0};
    for (ptrdiff_t block = n_blocks - 1; block > 0; block--)
        UNROLLED for (int j = 0; j < SIDE; j += LANES)
            UNROLLED for (int i = 0; i < SIDE; i++)
                sums[i] += VECTOR_AT(panel + block * AREA + i * SIDE + j)
                           * VECTOR_AT(x + block * SIDE + j);
    UNROLLED for (int i = SIDE - 1; i >= 0; i--) {
        double rest = x[i], lanes[LANES];
        VECTOR_AT(lanes) = sums[i];
        UNROLLED for (int j = 0; j < LANES; j++)
            rest -= lanes[j];
        UNROLLED for (int j = SIDE - 1; j > i; j--)
            rest -= panel[i * SIDE + j] * x[j];
        x[i] = rest / panel[i * SIDE + i];
    }
}

static void substitute_forward(const double *panel, ptrdiff_t n_blocks, double *x)
{
    double solved[SIDE];
    UNROLLED for (int i = 0; i < SIDE; i++) {
        double rest = x[i];
        UNROLLED for (int j = 0; j < i; j++)
            rest -= panel[j * SIDE + i] * solved[j];
        x[i] = solved[i] = rest / panel[i * SIDE + i];
    }
    for (ptrdiff_t block = 1; block < n_blocks; block++) {
        UNROLLED for (int j = 0; j < SIDE; j += LANES) {
            vector rest = VECTOR_AT(x + block * SIDE + j);
            UNROLLED for (int i = 0; i < SIDE; i++)
                rest -= solved[i] * VECTOR_AT(panel + block * AREA + i * SIDE + j);
            VECTOR_AT(x + block * SIDE + j) = rest;
        }
    }
}
