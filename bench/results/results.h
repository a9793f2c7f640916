// The rows of one or more results files, sorted so that each workload, each shape within it and
// each block size within that is one run of neighbours.
#ifndef SB_BENCH_RESULTS_RESULTS_H
#define SB_BENCH_RESULTS_RESULTS_H

#include <math.h>
#include <string.h>

#include "bench/common/text.h"
#include "bench/results/model.h"

#define SB_BASELINE_VARIANT "block-per-perm"

typedef struct {
    sb_result *begin, *end;
} sb_span;

typedef struct {
    sb_results_file *files;
    int n_files;
    sb_span points, work_counts, convergence;
} sb_results;

bool sb_results_load(sb_results *results, const char *const *paths, int count, sb_error *error);

static inline const sb_context *sb_context_of(const sb_results *results, int file) {
    return &results->files[file].context;
}

// Works out the fields of a row that a file does not hold, all but `speedup` and `doubtful`.
void sb_derive(sb_result *row);
void sb_summarise(sb_result *point); // sets the quartiles from the times

// A file's GPU or CPU was busy if most of the points timed on it are noisy, and at least two. Marks
// those as doubtful, and returns a sentence that says so, or "".
const char *sb_find_busy(sb_span points, int file);

// Steps `group`, which starts zeroed, through the runs of `within` that agree on the given level.
typedef enum { SB_BY_WORKLOAD = 0, SB_BY_SHAPE = SB_THREADS, SB_BY_LAUNCH = SB_AXES } sb_level;
bool sb_next_group(sb_span within, sb_level level, sb_span *group);

// "pooled, seq_len 64, n_permutations 10, 1 sample", and the block size if `level` has it. Leaves
// out the axis `except`; SB_AXES leaves out none.
const char *sb_shape_text(const sb_result *point, sb_level level, sb_axis except);
// Its tile, defines and looser tolerance, such as "tile 32, UNROLL=4, tolerance 0.01", or "".
const char *sb_tuning_text(const sb_result *point);
// The variant with what sets this point apart on its shape: "tiled (256 threads, tile 32)".
const char *sb_launch_text(const sb_result *point);
// The GPU that ran, or the CPU.
const char *sb_hardware_text(const sb_results *results, int file, bool gpu);

#endif
