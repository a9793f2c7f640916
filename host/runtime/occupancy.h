// What a launch takes of an SM, calculated with or without the GPU.
#ifndef SB_HOST_RUNTIME_OCCUPANCY_H
#define SB_HOST_RUNTIME_OCCUPANCY_H

#include "host/runtime/run.h"

typedef struct {
    bool known; // false in a build without CUDA; then only shared_bytes and sm_fill are set
    sb_resources resources;
    size_t shared_bytes; // static plus dynamic, without the driver's reserve
    int blocks_per_sm;
    int runtime_blocks_per_sm; // the runtime's own answer, or -1 if it was not asked
    double occupancy;          // resident warps over the most that an SM holds
    char limiter[64];          // warps, registers, shared memory or blocks; a tie is joined by +
    double sm_fill;            // the share of SMs that get a block
} sb_occupancy;

// NVIDIA's calculation, from cuda_occupancy.h. An impossible launch has 0 blocks an SM.
sb_occupancy sb_occupancy_calculate(const sb_gpu *gpu, const sb_launch *launch,
                                    const sb_resources *resources);

// Plans as sb_plan_make does, and calculates each launch with its resources from ptxas or from the
// GPU. Fails with SB_DOES_NOT_FIT if no block of one fits an SM.
bool sb_plan_occupancy(sb_device *device, const sb_variant *variant, const sb_problem *problem,
                       const sb_settings *settings, sb_plan *plan,
                       sb_occupancy launches[SB_MAX_LAUNCHES], sb_error *error);

#endif
