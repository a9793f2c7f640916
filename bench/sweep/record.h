// The results file of a sweep in progress.
#ifndef SB_BENCH_SWEEP_RECORD_H
#define SB_BENCH_SWEEP_RECORD_H

#include "bench/results/results.h"
#include "bench/sweep/grid.h"
#include "bench/sweep/options.h"

typedef struct {
    sb_results_file file; // the grid's points in its order, then any others of a resumed file
    bool streamed;        // to a pipe or the like, which can be written only once
    double next_save;     // on the clock
} sb_record;

// Gives each shape its pending rows, takes up an earlier file if asked to, and claims the path. It
// does not write it yet. `devices` is the worker's part of the context.
sb_record sb_record_open(const sb_sweep_options *options, sb_grid *grid, sb_context devices);
// A stream gets only the last save, and a large file only so many as take a tenth of the time.
void sb_record_save(sb_record *record, bool last);

#endif
