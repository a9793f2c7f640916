// The fields of a results file, and what it means for two files to come from the same source.
#ifndef SB_BENCH_RESULTS_FORMAT_H
#define SB_BENCH_RESULTS_FORMAT_H

#include "bench/results/fields.h"
#include "bench/results/model.h"

extern const sb_schema sb_file_schema, sb_context_schema, sb_point_schema, sb_timing_schema,
    sb_work_counts_schema, sb_cost_schema;

// The aspects of a source. A context has fields for each, and a point for the last two.
enum {
    SB_SAME_BUILD = 1,
    SB_SAME_TOOLCHAIN = 2, // nvcc, and the architecture that it compiled for
    SB_SAME_HARDWARE = 4,
    SB_SAME_DEVICE = 8, // where GPU variants were sent
    SB_SAME_CACHE = 16,
    SB_SAME_ISA = 32,
    SB_SAME_JOBS = 64,
    SB_SAME_NODE = 128, // the driver and the shard
    SB_SAME_MODEL = 256,
    SB_SAME_KERNEL = 512, // a kernel from outside the tree, and its tolerance

    SB_SAME_SITTING = 1023, // all of them, as the points of one file have
    SB_SAME_SWEEP = SB_SAME_SITTING & ~SB_SAME_JOBS & ~SB_SAME_NODE, // as shards and runs have
    SB_WHERE_BOTH_SAY = 1024, // excuses a field that one side lacks
};

typedef struct {
    const sb_field *field; // null if there is no difference
    const char *one, *other;
} sb_difference;

// The first field of `aspects` in which two contexts, or two points, differ.
sb_difference sb_source_difference(const sb_schema *schema, const void *one, const void *other,
                                   unsigned aspects);

#define sb_files_differ(a, b, aspects)                                                             \
    sb_source_difference(&sb_context_schema, &(a)->context, &(b)->context, aspects)

#endif
