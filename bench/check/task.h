// One variant on one device and one shape: the unit of work that `check` gives to a worker.
#ifndef SB_BENCH_CHECK_TASK_H
#define SB_BENCH_CHECK_TASK_H

#include "bench/check/options.h"
#include "bench/results/model.h"

static inline bool sb_check_emulates(sb_place on) {
    return on == SB_ON_EMU || on == SB_ON_PTX;
}

// What became of a task that did not fail.
typedef enum {
    SB_SHAPE_UNTRIED,
    SB_SHAPE_PASSED,
    SB_SHAPE_REFUSED,
    SB_SHAPE_LAST_BLOCKS, // they made no stray access, and no values were compared
    SB_SHAPE_TOO_SLOW,
    SB_SHAPE_UNSUPPORTED, // the fault is the device's or the input's, and not the variant's
} sb_shape_outcome;

// Whether the shape is one that --large adds for the device. It then runs without the checker.
bool sb_check_oversized(const sb_check_options *o, const sb_shape *shape, sb_place on);

// A worker first sends {"device", "gpu", "arch", "isa", "fallback"}, for what --device found. Then
// it takes tasks, {"variant", "device", "shape"}, in which variant -1 is the evaluator, and answers
// each with {"outcome", "share", "why"}. A failure ends the worker.
int sb_check_serve(const sb_check_options *o);

#endif
