// The points of a sweep, grouped by shape: those of one shape share a problem and its reference.
#ifndef SB_BENCH_SWEEP_GRID_H
#define SB_BENCH_SWEEP_GRID_H

#include "bench/results/model.h"
#include "bench/sweep/axes.h"
#include "host/model/workload.h"
#include "host/runtime/run.h"

typedef struct {
    const sb_variant *variant;
    int threads, tile; // as asked for; 0 where they do not apply
    int launched;      // the block size that the main launch then has
} sb_point;

typedef struct {
    const char *workload;
    int seq_len, n_permutations, samples;
    bool from_model; // rather than a seeded workload
    bool featured;   // shown in a preset's short table
    bool traced;     // its costs keep their lines, which are bulky
    SB_LIST(sb_point) points;
    sb_rows rows; // one for each, within the results file, once a sweep has opened that
} sb_grid_shape;

typedef struct {
    SB_LIST(sb_grid_shape) shapes;
    int n_points;
    sb_workload model; // of --model
    const char *model_name;
    sb_workload seeded; // of the shape that was last asked for
} sb_grid;

extern const char *const sb_presets[]; // ends with null

// A preset, or else the cross product of the axes. It builds any --kernel, and is held.
sb_grid *sb_grid_of(const sb_axes *axes);
void sb_grid_keep_shard(sb_grid *grid, int shard, int shards);

// The problem lasts until the next call.
bool sb_grid_problem(sb_grid *grid, const sb_grid_shape *shape, sb_problem *problem,
                     sb_error *error);

const char *sb_shape_title(const sb_grid_shape *shape);
// A row with only the fields that say which point it is about.
sb_result sb_point_identity(const sb_grid_shape *shape, const sb_point *point);

static inline sb_settings sb_point_settings(const sb_point *point, int jobs) {
    return (sb_settings){.threads = point->threads, .tile = point->tile, .jobs = jobs};
}

#endif
