#include "host/model/problem.h"

#include <limits.h>
#include <stdlib.h>

#include "host/model/network.h"

void sb_model_free(sb_model *model) {
    free((void *)model->embedding);
    for (int l = 0; l < SB_MAX_LAYERS; l++) {
        free((void *)model->layers[l].weights);
        free((void *)model->layers[l].bias);
    }
    *model = (sb_model){0};
}

double sb_useful_flop(const sb_problem *problem) {
    const sb_model *model = problem->model;
    double products = 0, tokens = 0;
    for (int l = 1; l < model->n_layers; l++)
        products +=
            (double)model->layers[l].in * (l == model->n_layers - 1 ? 1 : model->layers[l].out);
    for (size_t i = 0; i < (size_t)problem->samples * problem->seq_len; i++)
        tokens += !sb_is_padding(model, problem->tokens[i]);
    return 4.0 * problem->n_permutations * tokens * products;
}

sb_job sb_job_shape(const sb_problem *problem) {
    sb_job job = {
        .model = *problem->model,
        .seq_len = problem->seq_len,
        .samples = problem->samples,
        .n_permutations = problem->n_permutations,
        .first_permutation = problem->first_permutation,
        .seed = problem->seed,
        .host_orders = problem->orders != NULL,
    };
    job.model.embedding = NULL;
    for (int l = 0; l < job.model.n_layers; l++)
        job.model.layers[l].weights = job.model.layers[l].bias = NULL;
    job.model.layers[job.model.n_layers - 1].out = 1;
    return job;
}

bool sb_problem_validate(const sb_problem *problem, sb_error *error) {
    const sb_model *model = problem->model;
    if (!sb_in_range("seq_len", problem->seq_len, 1, SB_MAX_SEQ_LEN, error) ||
        !sb_in_range("the number of samples", problem->samples, 1, INT_MAX, error) ||
        !sb_in_range("n_permutations", problem->n_permutations, 1, SB_MAX_PERMUTATIONS, error) ||
        !sb_in_range("the number of layers", model->n_layers, 1, SB_MAX_LAYERS, error) ||
        !sb_in_range("the target", problem->target, 0, model->layers[model->n_layers - 1].out - 1,
                     error))
        return false;
    if (!model->pooled && model->layers[0].in != problem->seq_len)
        return sb_fail(error, SB_BAD_INPUT,
                       "the positional model takes %d tokens, but the samples have %d",
                       model->layers[0].in, problem->seq_len);
    return true;
}

sb_model sb_model_narrow(const sb_model *model, int target, float *column) {
    sb_model narrow = *model;
    sb_layer *last = &narrow.layers[model->n_layers - 1];
    for (size_t i = 0; i < (size_t)last->in; i++)
        column[i] = last->weights[i * last->out + target];
    *last = (sb_layer){last->in, 1, column, last->bias + target};
    return narrow;
}
