// The flags of `sweep`.
#ifndef SB_BENCH_SWEEP_OPTIONS_H
#define SB_BENCH_SWEEP_OPTIONS_H

#include "bench/sweep/axes.h"

#define SB_DEFAULT_RESULTS "results/latest" // then .json, or -shards/

typedef struct {
    sb_axes axes;
    const char *out;
    int jobs;
    // A point stops short of `repetitions`, but not of `min_repetitions`, to keep to its budget.
    int repetitions, min_repetitions;
    double budget; // seconds for one point
    int cold;
    bool resume, profile, work_counts, cost;
    unsigned retry;    // a bit for each status that --resume takes up again
    int shard, shards; // shards is 0 for a whole sweep
} sb_sweep_options;

// Exits with status 2 on a bad flag.
void sb_sweep_parse(sb_sweep_options *options);

#endif
