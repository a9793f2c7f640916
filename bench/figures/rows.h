// Figures for plots/rows.gp: a label, one or two marks and a remark on each row.
#ifndef SB_BENCH_FIGURES_ROWS_H
#define SB_BENCH_FIGURES_ROWS_H

#include "bench/figures/gallery.h"

enum { SB_ROW_HEIGHT = 22 };

// A null remark makes it a heading.
void sb_rows_add(sb_figure *figure, const char *label, const char *remark);
// Marks the last row in the point's style, or in grey if there is no point. `low` and `high` may
// be NaN. `shift` moves the mark down, in rows.
void sb_rows_mark(sb_figure *figure, const sb_result *point, double value, double low, double high,
                  double shift);
void sb_rows_guide(sb_figure *figure, double at); // a vertical line
// On a linear scale each mark gets a bar.
void sb_rows_draw(sb_gallery *gallery, const char *kind, const char *subject, sb_figure *figure,
                  const char *label, sb_scale scale);

#endif
