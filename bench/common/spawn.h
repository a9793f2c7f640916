// Runs another program to its end, with no shell.
#ifndef SB_BENCH_COMMON_SPAWN_H
#define SB_BENCH_COMMON_SPAWN_H

#include "bench/common/held.h"

typedef struct {
    int fault;    // an errno, if it could not be run
    int status;   // after a signal, the one that a shell would give
    char *output; // held, and ended by a zero byte
    size_t size;
} sb_ending;

// `input` is its standard input. Its standard error is ours, unless `with_errors` adds it to the
// output.
sb_ending sb_spawn(char *const *words, const char *input, bool with_errors);

#endif
