// What the shapbench program takes from the library besides its public header: a model from loose
// files, and explainers that walk with any kernel, on any device, along given orders.
#ifndef SB_HOST_LIBRARY_INTERNAL_H
#define SB_HOST_LIBRARY_INTERNAL_H

#include "host/estimate/estimator.h"

enum { SB_SAMPLES_SUMMARISED = 3 }; // a summary reads the standard errors of no others

// The public error is the internal one with fewer causes. Both return false; `to` may be null.
bool sb_error_export(const sb_error *from, shapbench_error *to);
bool sb_error_import(const shapbench_error *from, sb_error *to);

// Takes over the arrays of a valid network, even if it fails.
shapbench_model *sb_model_adopt(sb_network *network, sb_error *error);

// As shapbench_explainer_new, but with the whole of a request.
shapbench_explainer *sb_explainer_open(const shapbench_model *model, const sb_request *wanted,
                                       sb_error *error);
sb_estimator *sb_explainer_estimator(const shapbench_explainer *explainer);
const sb_request *sb_explainer_request(const shapbench_explainer *explainer);

// For the next batch alone: what its results and messages call each sample, and how many of its
// first samples have their standard errors read.
void sb_explainer_describe_batch(shapbench_explainer *explainer, const int *numbers,
                                 int with_errors);

#endif
