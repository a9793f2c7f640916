// A question for a variant: a model, some samples and the orders to walk. All in host memory.
#ifndef SB_HOST_MODEL_PROBLEM_H
#define SB_HOST_MODEL_PROBLEM_H

#include "host/error.h"
#include "kernels/contract.h"

typedef struct {
    const sb_model *model; // with every output of its last layer
    int target;
    int seq_len, samples;
    const int32_t *tokens; // samples x seq_len
    int n_permutations, first_permutation;
    uint64_t seed;
    const int32_t *orders; // n_permutations x seq_len to walk in place of the seed's, or null
} sb_problem;

// The problem with samples of another length, and with its model in `model`. A longer one can be
// planned, but not run.
static inline sb_problem sb_problem_resized(sb_problem problem, int seq_len, sb_model *model) {
    *model = *problem.model;
    problem.model = model;
    problem.seq_len = seq_len;
    if (!model->pooled)
        model->layers[0].in = seq_len;
    return problem;
}

// Frees the arrays of a model that a reader or a workload made, and zeroes it.
void sb_model_free(sb_model *model);

// 2 * 2P * tokens that are not padding * the sum of in * out over the layers after the first,
// counting one output in the last.
double sb_useful_flop(const sb_problem *problem);

// The job's sizes and seed, with null pointers: all that a plan may look at.
sb_job sb_job_shape(const sb_problem *problem);

// Refuses a problem that is past a limit, or whose model does not suit its samples or target.
bool sb_problem_validate(const sb_problem *problem, sb_error *error);

// The model with its last layer cut down to the target's output. `column` receives those weights.
sb_model sb_model_narrow(const sb_model *model, int target, float *column);

#endif
