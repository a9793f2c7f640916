// `--variant auto` on a GPU: the candidates are checked and timed once for a card and a shape, and
// the winner is remembered in the cache.
#ifndef SB_BENCH_EXPLAIN_FASTEST_H
#define SB_BENCH_EXPLAIN_FASTEST_H

#include "host/runtime/run.h"

// An sb_request's `pick`. `candidates` all fit, and the most preferred comes first; a device that
// cannot time gets that one. Fails, with a warning, only if a kernel crashes.
const sb_variant *sb_pick_fastest(sb_device *gpu, const sb_variant *const *candidates, int count,
                                  const sb_problem *problem, const sb_settings *settings,
                                  sb_error *error);

#endif
