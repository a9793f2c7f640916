#include "host/verify/expected.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "host/runtime/run.h"

double sb_tolerance(double largest_attribution, double base_value, double prediction) {
    return SB_TOLERANCE * (largest_attribution + 0.1 * fmax(fabs(base_value), fabs(prediction)));
}

// The reference leaves its float64 attributions at the start of its scratch.
static bool run_reference(const sb_problem *problem, int jobs, double *attributions,
                          sb_error *error) {
    const sb_variant *reference = sb_variant_named("reference", error);
    sb_device *cpu = reference ? sb_cpu_open(error) : NULL;
    sb_run *run =
        cpu ? sb_run_open(cpu, reference, problem, &(sb_settings){.jobs = jobs}, error) : NULL;
    const bool ok = run && sb_run_launch(run, error);
    if (ok)
        memcpy(attributions, sb_run_job(run)->scratch,
               (size_t)problem->samples * problem->seq_len * sizeof *attributions);
    sb_run_close(run);
    sb_device_close(cpu);
    return ok;
}

static bool allocate(sb_expected *expected, int samples, int seq_len, sb_error *error) {
    const size_t count = (size_t)samples * seq_len;
    *expected = (sb_expected){
        .samples = samples,
        .seq_len = seq_len,
        .looseness = 1,
        .attributions = sb_calloc(count, sizeof(double), error),
        .predictions = sb_calloc(samples, sizeof(double), error),
        .tolerances = sb_calloc(samples, sizeof(double), error),
        .padding = sb_calloc(count, sizeof(bool), error),
    };
    return expected->attributions && expected->predictions && expected->tolerances &&
           expected->padding;
}

bool sb_expected_make(const sb_problem *problem, int jobs, sb_expected *expected, sb_error *error) {
    const size_t length = problem->seq_len;
    bool ok = allocate(expected, problem->samples, problem->seq_len, error) &&
              run_reference(problem, jobs, expected->attributions, error);
    if (ok)
        expected->base_value = sb_base_value(problem);
    for (int sample = 0; ok && sample < problem->samples; sample++) {
        double largest = 0;
        for (size_t i = sample * length; i < (sample + 1) * length; i++) {
            largest = fmax(largest, fabs(expected->attributions[i]));
            expected->padding[i] = sb_is_padding(problem->model, problem->tokens[i]);
        }
        const double prediction = expected->predictions[sample] = sb_value(problem, sample, NULL);
        expected->tolerances[sample] = sb_tolerance(largest, expected->base_value, prediction);
        if (!isfinite((float)(largest + fabs(prediction) + fabs(expected->base_value))))
            ok = sb_fail(error, SB_BAD_INPUT, "the model overflows float32 on sample %d", sample);
    }
    if (!ok)
        sb_expected_free(expected);
    return ok;
}

void sb_expected_free(sb_expected *expected) {
    free(expected->attributions);
    free(expected->predictions);
    free(expected->tolerances);
    free(expected->padding);
    *expected = (sb_expected){0};
}

bool sb_expected_repeat(sb_expected *expected, int samples, sb_error *error) {
    sb_expected few = *expected;
    const size_t length = few.seq_len;
    const bool ok = allocate(expected, samples, few.seq_len, error);
    expected->base_value = few.base_value;
    expected->looseness = few.looseness;
    for (size_t to = 0; ok && to < (size_t)samples; to++) {
        const size_t from = to % few.samples;
        memcpy(expected->attributions + to * length, few.attributions + from * length,
               length * sizeof(double));
        memcpy(expected->padding + to * length, few.padding + from * length, length * sizeof(bool));
        expected->predictions[to] = few.predictions[from];
        expected->tolerances[to] = few.tolerances[from];
    }
    sb_expected_free(&few);
    return ok;
}

double sb_expected_share(const sb_expected *expected, const float *attributions) {
    double worst = 0;
    for (size_t i = 0; i < (size_t)expected->samples * expected->seq_len; i++)
        worst = fmax(worst, fabs(attributions[i] - expected->attributions[i]) /
                                expected->tolerances[i / expected->seq_len]);
    return worst;
}

bool sb_expected_match(const sb_expected *expected, const float *attributions, double *max_error,
                       sb_error *error) {
    const size_t length = expected->seq_len, count = expected->samples * length;
    size_t bad = 0, first = 0;
    double worst = 0;
    for (size_t i = 0; i < count; i++) {
        const double difference = fabs(attributions[i] - expected->attributions[i]);
        const double allowed = expected->padding[i] ? 0 : expected->tolerances[i / length];
        if (!(difference <= allowed) && bad++ == 0)
            first = i;
        if (!isfinite(difference))
            worst = NAN;
        else if (difference > worst)
            worst = difference;
    }
    *max_error = worst;
    if (!bad)
        return true;
    sb_error_set(error, SB_WRONG, "%zu of %zu values are wrong; sample %zu, position %zu is %.9g",
                 bad, count, first / length, first % length, attributions[first]);
    if (expected->padding[first])
        return sb_fail(error, SB_WRONG, "%s, but padding gets exactly 0", error->message);
    return sb_fail(error, SB_WRONG, "%s, not %.9g (tolerance %.2g)", error->message,
                   expected->attributions[first], expected->tolerances[first / length]);
}
