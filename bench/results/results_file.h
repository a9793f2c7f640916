// The one reader and the one writer of results files. What they read is held until exit.
#ifndef SB_BENCH_RESULTS_RESULTS_FILE_H
#define SB_BENCH_RESULTS_RESULTS_FILE_H

#include "bench/results/model.h"

// Reads a file, or merges a folder of shards and warns of any that are missing. The points have
// distinct names.
bool sb_results_read(const char *path, sb_results_file *file, sb_error *error);
// To `file->path`, whole or not at all.
bool sb_results_write(const sb_results_file *file, sb_error *error);

// The folder's *.json files, in order; none is an error.
bool sb_results_list(const char *folder, sb_lines *paths, sb_error *error);
// Fails unless two files could be shards, or runs, of one sweep.
bool sb_results_belong_together(const sb_results_file *first, const sb_results_file *second,
                                sb_error *error);

// Rows in the order of their names, for sb_find_named.
typedef SB_LIST(sb_result *) sb_result_index;
sb_result_index sb_index_by_name(sb_rows rows);
sb_result *sb_find_named(sb_result_index index, const char *name); // null if there is none

#endif
