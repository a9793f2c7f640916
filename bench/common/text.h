// Numbers as people read them, and users' text written so that it stays text. All of it is held.
#ifndef SB_BENCH_COMMON_TEXT_H
#define SB_BENCH_COMMON_TEXT_H

#include <stdio.h>

#include "bench/common/held.h"

const char *sb_number_text(double value);            // 1,234,567 or 0.0123: whole, or three digits
const char *sb_time_text(double microseconds);       // 31.2 µs
const char *sb_rate_text(double flop_per_s);         // 89.1 GFLOP/s
const char *sb_percent_text(double share);           // 7.5%
const char *sb_plural(long count, const char *noun); // 1 point, or 3 points

int sb_characters(const char *text);
// As printf's %*s, but by characters and not bytes.
const char *sb_padded(const char *text, int width);
// Cuts UTF-8 text to at most so many characters, and marks a cut with an ellipsis.
const char *sb_clip(const char *text, int characters);
const char *sb_name_text(const char *name); // clipped to what a sentence or a label has room for
const char *sb_first_line(const char *text);

// Text that means nothing in `syntax`, with the quotes that CSV and gnuplot need. Control
// characters are spelled out, as \x1b.
typedef enum { SB_TERMINAL, SB_HTML, SB_MARKDOWN, SB_CSV, SB_GNUPLOT } sb_syntax;
const char *sb_escaped(sb_syntax syntax, const char *text);
// As one word of a shell command, quoted only if it needs to be.
const char *sb_shell_quote(const char *text);
void sb_write_lines(FILE *stream, sb_syntax syntax, const char *prefix, sb_lines lines);
#define sb_print_line(stream, ...)                                                                 \
    fprintf(stream, "%s\n", sb_escaped(SB_TERMINAL, sb_format(__VA_ARGS__)))

#endif
