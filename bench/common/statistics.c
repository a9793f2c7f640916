#include "bench/common/statistics.h"

#include "bench/common/held.h"

enum { MAX_EXACT = 50 };

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double sb_quantile(const double *values, int count, double q) {
    if (count < 1)
        return NAN;
    double *sorted = sb_malloc_or_exit(count * sizeof *sorted);
    memcpy(sorted, values, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, ascending);
    const double position = q * (count - 1);
    const int below = (int)position, above = below + 1 < count ? below + 1 : below;
    const double quantile = sorted[below] + (position - below) * (sorted[above] - sorted[below]);
    free(sorted);
    return quantile;
}

// The ways for `n` and `m` values to interleave with u pairs out of order are the coefficients of
// the Gaussian binomial, the product over i of (1 - x^(m + i)) / (1 - x^i).
static double exact_tail(int n, int m, int most_inversions) {
    long double ways[MAX_EXACT * MAX_EXACT + 1] = {1}, sum = 0;
    for (int i = 1; i <= n; i++) {
        for (int u = most_inversions; u >= m + i; u--)
            ways[u] -= ways[u - m - i];
        for (int u = i; u <= most_inversions; u++)
            ways[u] += ways[u - i];
    }
    for (int u = 0; u <= most_inversions; u++)
        sum += ways[u];
    return fmin((double)sum * sb_least_p_value(n, m), 1);
}

double sb_rank_test(const double *before, int n_before, double factor, const double *after,
                    int n_after) {
    double inversions = 0;
    for (int i = 0; i < n_before; i++)
        for (int j = 0; j < n_after; j++)
            inversions +=
                after[j] < factor * before[i] ? 1 : 0.5 * (after[j] == factor * before[i]);
    if (n_before <= MAX_EXACT && n_after <= MAX_EXACT)
        return exact_tail(n_before, n_after, (int)ceil(inversions));
    const double pairs = (double)n_before * n_after;
    const double z = (pairs / 2 - inversions - 0.5) / sqrt(pairs * (n_before + n_after + 1.0) / 12);
    return fmax(erfc(z / sqrt(2)) / 2, sb_least_p_value(n_before, n_after));
}

double sb_least_p_value(int n_before, int n_after) {
    double orders = 1;
    for (int i = 1; i <= n_before; i++)
        orders = orders * (n_after + i) / i;
    return 1 / orders;
}

double sb_holm_level(double *p_values, int count, double alpha) {
    qsort(p_values, count, sizeof *p_values, ascending);
    int left = count;
    while (left > 1 && p_values[count - left] < alpha / left)
        left--;
    return alpha / (left > 0 ? left : 1);
}
