// Nested NVTX ranges in the `shapbench` domain. They do nothing unless a tool such as nsys listens.
#ifndef SB_BENCH_SWEEP_RANGES_H
#define SB_BENCH_SWEEP_RANGES_H

#include <stdbool.h>

#include "config.h"

#if SB_HAVE_NVTX
void sb_nvtx_push(const char *name);
bool sb_nvtx_pop(bool ok); // returns `ok`
#define SB_IN_NVTX(name, call) (sb_nvtx_push(name), sb_nvtx_pop(call))
#else
#define SB_IN_NVTX(name, call) (call)
#endif

#endif
