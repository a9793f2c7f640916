// What a sweep prints when it ends.
#ifndef SB_BENCH_SWEEP_RANKING_H
#define SB_BENCH_SWEEP_RANKING_H

#include "bench/sweep/record.h"

// A table for each featured shape, fastest first; what was timed, calculated and counted; and the
// best settings of each kernel from outside the tree. `brief` keeps to each variant's best block
// size.
void sb_ranking_print(FILE *stream, const sb_results_file *file, const sb_grid *grid, bool brief);

#endif
