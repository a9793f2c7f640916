// Figures for plots/lines.gp: series of points on two axes.
#ifndef SB_BENCH_FIGURES_CHART_H
#define SB_BENCH_FIGURES_CHART_H

#include "bench/figures/gallery.h"

// Starts a series in the point's style. `dash` is from 0.
void sb_chart_series(sb_figure *figure, const sb_result *point, const char *label, int dash);
// With `spread`, y goes with the point's time, whose quartiles are drawn. `bar` may be NaN.
void sb_chart_mark(sb_figure *figure, const sb_result *point, double x, double y, bool spread,
                   double bar);
// After its axes have been set.
void sb_chart_draw(sb_gallery *gallery, const char *kind, const char *subject, sb_figure *figure);

#endif
