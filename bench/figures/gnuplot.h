// Runs gnuplot on a figure.
#ifndef SB_BENCH_FIGURES_GNUPLOT_H
#define SB_BENCH_FIGURES_GNUPLOT_H

#include "bench/figures/figure.h"

// The scripts of plots/, which the build embeds.
extern const char sb_script_frame[], sb_script_lines[], sb_script_rows[], sb_script_map[],
    sb_script_counts[], sb_script_report[];

typedef struct {
    const char *bytes;
    size_t size;
} sb_bytes;

// Leaves the SVG in pictures[0], and the PNG in pictures[1].
bool sb_gnuplot_draw(const sb_figure *figure, const char *script, sb_bytes pictures[2],
                     sb_error *error);

#endif
