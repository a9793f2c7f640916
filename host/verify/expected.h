// The float64 answer to a problem, and the one test of whether a result is right.
#ifndef SB_HOST_VERIFY_EXPECTED_H
#define SB_HOST_VERIFY_EXPECTED_H

#include "host/model/value.h"

typedef struct {
    int samples, seq_len;
    double *attributions; // samples x seq_len
    double *predictions;  // samples
    double *tolerances;   // samples
    double base_value;
    double looseness; // how many times the contract's tolerance those are
    bool *padding;    // samples x seq_len: where the result must be exactly 0
} sb_expected;

bool sb_expected_make(const sb_problem *problem, int jobs, sb_expected *expected, sb_error *error);
void sb_expected_free(sb_expected *expected);

// Extends it to `samples`, for a problem whose samples repeat those that it was made for.
bool sb_expected_repeat(sb_expected *expected, int samples, sb_error *error);
// The largest error among the attributions, as a share of its sample's tolerance.
double sb_expected_share(const sb_expected *expected, const float *attributions);

#define SB_TOLERANCE 1e-4
// SB_TOLERANCE of a sample's largest attribution, plus a tenth as much of the larger of its base
// value and prediction.
double sb_tolerance(double largest_attribution, double base_value, double prediction);

// Fails with SB_WRONG, naming the first bad value. `max_error` is the largest absolute difference,
// or NaN if a value is not finite.
bool sb_expected_match(const sb_expected *expected, const float *attributions, double *max_error,
                       sb_error *error);

#endif
