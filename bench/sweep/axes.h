// The flags that choose variants and shapes. `sweep` and `occupancy` share them.
#ifndef SB_BENCH_SWEEP_AXES_H
#define SB_BENCH_SWEEP_AXES_H

#include "bench/common/flags.h"

// A list that was not given is empty.
typedef struct {
    char *variant_text; // of --variant, or null
    sb_ints variants;
    sb_lines workloads;
    const char *model;
    sb_ints seq_lens, permutations, threads, samples, tiles;
    int preset; // an index into sb_presets, for commands that have that flag; or -1
    const char *device;
    sb_gpu gpu;
    bool arch_given;
} sb_axes;

#define SB_BLOCK_SIZES 32, 64, 128, 256, 512, 1024 // that presets and `occupancy` try

// sb_parse_with_kernels, with these flags too.
sb_lines sb_parse_with_axes(sb_axes *axes);

// Drops the CPU variants. Quits if none is left, saying that only GPU variants have `what`.
void sb_keep_gpu_variants(sb_axes *axes, const char *what);

#endif
