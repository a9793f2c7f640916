// The contestants on a shape, by measured time or by estimated time. The two never meet.
#ifndef SB_BENCH_PLOT_ENTRIES_H
#define SB_BENCH_PLOT_ENTRIES_H

#include "bench/results/selection.h"

double sb_gpu_time(const sb_result *point); // measured; NaN on a CPU
double sb_measured_over_estimated(const sb_result *point);

static inline bool sb_is_loose(const sb_result *point) {
    return !isnan(point->loose_tolerance);
}
// ", error 0.002" for a point with a tolerance of its own, or "".
const char *sb_error_remark(const sb_result *point);

// An entry is one variant, or one --define build of it, on one device of one file. These are copies
// of each entry's point with the least `time`, fastest first.
sb_rows sb_entries_of(sb_rows shape, sb_metric time);
// With the file's tag: "[2] tiled (256 threads)".
const char *sb_entry_label(const sb_result *point);

#endif
