// What `check` finds out about each variant on each device, and how it says so.
#ifndef SB_BENCH_CHECK_ROWS_H
#define SB_BENCH_CHECK_ROWS_H

#include "bench/check/task.h"

// The first shape for which something went amiss, and its message.
typedef struct {
    bool any;
    int shape;
    sb_error why;
} sb_check_trouble;

typedef struct {
    const sb_variant *variant; // null for the evaluator
    sb_place on;
    bool companion; // `ptx` has a row of the same variant, which does what `emu` cannot
    int next_shape; // to hand out
    int running;    // tasks that workers hold
    sb_shape_outcome outcomes[SB_MAX_SHAPES];
    double worst; // the largest error, as a share of its tolerance
    sb_check_trouble failure, refusal, unsupported;
} sb_check_row;

void sb_check_print_row(const sb_check_options *o, const sb_check_row *row);
// Prints the last lines, and returns the exit status. A variant's rows are neighbours.
int sb_check_summarize(const sb_check_options *o, const sb_check_row *rows, int n_rows);

#endif
