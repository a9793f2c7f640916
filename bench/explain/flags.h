// The command line of `explain`.
#ifndef SB_BENCH_EXPLAIN_FLAGS_H
#define SB_BENCH_EXPLAIN_FLAGS_H

#include "bench/explain/destinations.h"

typedef struct {
    sb_input_flags input;
    shapbench_settings settings;
    bool sampling_settled; // otherwise the model decides: independent walks if they can express it

    const sb_variant *variant;           // null for auto
    const char *paths[SB_FILES_WRITTEN]; // null unless given
    int print;
} sb_explain_flags;

// Exits with status 2 on a bad one.
void sb_explain_flags_parse(sb_explain_flags *flags);

#endif
