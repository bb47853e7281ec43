/* The derivatives of the log loss. With one output the score is a logit, and with more a softmax. */

static void log_loss(int k, const float *scores, const float *y, const float *weights, int n,
                     ptrdiff_t ld, float *restrict gradients, float *restrict hessians)
{
    enum { RUN = 256 };
    for (int first = 0; first < n; first += RUN) {
        const int count = n - first < RUN ? n - first : RUN;
        float top[RUN], total[RUN];
        /* A logit's other class has the score 0. */
        for (int r = 0; r < count; r++)
            top[r] = k == 1 ? 0 : -INFINITY;
        for (ptrdiff_t at = first; at < k * ld; at += ld)
            for (int r = 0; r < count; r++)
                top[r] = scores[at + r] > top[r] ? scores[at + r] : top[r];
        for (int r = 0; r < count; r++)
            total[r] = 0;
        if (k == 1)
            for (int r = 0; r < count; r++)
                total[r] = bounded_exp(-top[r]);
        for (ptrdiff_t at = first; at < k * ld; at += ld)
            for (int r = 0; r < count; r++) {
                gradients[at + r] = bounded_exp(scores[at + r] - top[r]);
                total[r] += gradients[at + r];
            }
        for (int r = 0; r < count; r++)
            total[r] = 1 / total[r];
        for (ptrdiff_t at = first; at < k * ld; at += ld) {
            if (hessians)
                for (int r = 0; r < count; r++) {
                    const float proba = gradients[at + r] * total[r], curve = proba * (1 - proba);
                    hessians[at + r] = (curve > 1e-6f ? curve : 1e-6f) * weights[first + r];
                }
            for (int r = 0; r < count; r++)
                gradients[at + r] = (gradients[at + r] * total[r] - y[at + r]) * weights[first + r];
        }
    }
}
