#include "host/estimate/walks/ledger.h"

#include <float.h>
#include <math.h>
#include <string.h>

// Of the values' and the outputs' sizes. Rounding stays well under it at the longest input, and
// overflow and cancellation go far past it.
static const double tolerance = 1e-3;

// Adds the size of every term that some prefix puts into the first layer.
static double bound_first_layer(const sb_problem *problem, double *output) {
    const sb_model *model = problem->model;
    const sb_layer *first = &model->layers[0];
    double largest = 0;
    for (size_t i = 0; i < (size_t)first->in; i++) {
        double x = model->pooled ? 0 : (double)problem->tokens[i] / model->vocab_size;
        for (int j = 0; model->pooled && j < problem->seq_len; j++)
            if (!sb_is_padding(model, problem->tokens[j]))
                x += fabsf(model->embedding[(size_t)problem->tokens[j] * first->in + i]);
        largest = fmax(largest, x);
        for (int u = 0; u < first->out; u++)
            output[u] += x * fabsf(first->weights[i * first->out + u]);
    }
    return largest;
}

// No sum that a kernel forms for the sample is larger than this.
static double largest_sum(const sb_problem *problem) {
    const sb_model *model = problem->model;
    double input[SB_MAX_WIDTH], output[SB_MAX_WIDTH] = {0};
    double largest = bound_first_layer(problem, output);
    for (int l = 0; l < model->n_layers; l++) {
        const sb_layer *layer = &model->layers[l];
        for (int u = 0; u < layer->out; u++) {
            for (size_t i = 0; l && i < (size_t)layer->in; i++)
                output[u] += input[i] * fabsf(layer->weights[i * layer->out + u]);
            output[u] += fabsf(layer->bias[u]);
            largest = fmax(largest, output[u]);
        }
        memcpy(input, output, sizeof input);
        memset(output, 0, sizeof output);
    }
    return largest;
}

bool sb_check_additivity(const sb_problem *problem, const double *values, const sb_outcome *outcome,
                         double constant, double *gap, sb_error *error) {
    const double base = outcome->base_value, prediction = outcome->prediction;
    const double outputs = fmax(fabs(base), fabs(prediction));
    const double centred = fmax(fabs(base - constant), fabs(prediction - constant));
    double sum = 0, size = 0;
    for (int j = 0; j < problem->seq_len; j++) {
        sum += values[j];
        size += fabs(values[j]);
    }
    *gap = fabs(sum - outcome->gain);
    // A large constant excuses only a gap that rounding explains.
    if (size + outputs <= FLT_MAX && *gap <= tolerance * (size + fmin(outputs, centred)))
        return true;

    const double largest = largest_sum(problem);
    if (largest + fabs(constant) > FLT_MAX / (2.0 * SB_MAX_PERMUTATIONS))
        return sb_fail(error, SB_BAD_INPUT, "the model overflows float32");
    const bool rounding = *gap <= largest * FLT_EPSILON;
    if (rounding && *gap <= tolerance * (size + outputs))
        return true;
    return sb_fail(error, rounding ? SB_BAD_INPUT : SB_WRONG,
                   "the attributions sum to %.6g, but prediction - base value is %.6g: %s", sum,
                   outcome->gain,
                   rounding ? "the model may need more precision than float32 has; the variant "
                              "'reference' works in float64"
                            : "the kernel is wrong");
}
