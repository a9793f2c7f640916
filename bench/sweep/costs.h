// The pass of a sweep that gives GPU points their cost. Nothing in it is timed, so several workers
// take points side by side.
#ifndef SB_BENCH_SWEEP_COSTS_H
#define SB_BENCH_SWEEP_COSTS_H

#include "bench/sweep/record.h"

// Leaves each GPU point with a `cost` or a `cost_reason`.
void sb_add_costs(sb_record *record, const sb_sweep_options *options, const sb_grid *grid);

#endif
