// Memory that is held until the program exits, and the text made from it. Results and reports live
// that long, so nothing here is freed. Running out is fatal, with status 2. For one thread at a
// time.
#ifndef SB_BENCH_COMMON_HELD_H
#define SB_BENCH_COMMON_HELD_H

#include <stdbool.h>
#include <string.h>

#include "bench/common/list.h"

// These two complain and exit, rather than return null.
__attribute__((returns_nonnull)) void *sb_or_exit(void *memory);
__attribute__((returns_nonnull)) void *sb_malloc_or_exit(size_t bytes);
__attribute__((returns_nonnull)) void *sb_hold(size_t count, size_t size); // zeroed

__attribute__((format(printf, 1, 2), returns_nonnull)) const char *sb_format(const char *, ...);
// Adds to `*text`, after `separator` unless the text is still empty.
#define sb_join(text, separator, ...) sb_join_text(text, separator, sb_format(__VA_ARGS__))
#define sb_append(text, ...) sb_join(text, "", __VA_ARGS__)
void sb_join_text(const char **text, const char *separator, const char *more);

typedef SB_LIST(int) sb_ints;
typedef SB_LIST(const char *) sb_lines;
#define sb_add_line(lines, ...) (*SB_PUSH(*(lines)) = sb_format(__VA_ARGS__))
// The index of `line` in `lines`. It is added at the end if it is new.
int sb_index_of(sb_lines *lines, const char *line);
bool sb_add_if_new(sb_lines *lines, const char *line); // returns whether it was

#endif
