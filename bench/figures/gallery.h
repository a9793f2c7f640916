// The figures that one command leaves in a folder, each as NAME.svg and NAME.png. A hidden file
// there lists them, so that the next run can remove those it does not redraw, and nothing else.
#ifndef SB_BENCH_FIGURES_GALLERY_H
#define SB_BENCH_FIGURES_GALLERY_H

#include "bench/figures/figure.h"
#include "host/output.h"

typedef struct {
    const char *name, *title, *svg;
} sb_picture;

typedef struct {
    const char *folder, *list_name;
    SB_LIST(sb_picture) pictures;
    sb_lines left_out; // a sentence for each figure that has no data
    bool failed;       // once set, with `error`, nothing more is drawn
    sb_error error;
} sb_gallery;

// A gallery starts with its first two fields, in a folder that exists. The figure's name is
// KIND-SUBJECT, made safe and unique; `subject` may be "". `height` is that of the drawing below
// the title and notes, in pixels.
void sb_gallery_draw(sb_gallery *gallery, const char *kind, const char *subject, sb_figure *figure,
                     const char *script, int height);
// Removes the stale figures.
void sb_gallery_close(sb_gallery *gallery);

// Figures for plots/lines.gp: series of points on two axes.

// Starts a series in the point's style. `dash` is from 0.
void sb_chart_series(sb_figure *figure, const sb_result *point, const char *label, int dash);
// With `spread`, y goes with the point's time, whose quartiles are drawn. `bar` may be NaN.
void sb_chart_mark(sb_figure *figure, const sb_result *point, double x, double y, bool spread,
                   double bar);
// After its axes have been set.
void sb_chart_draw(sb_gallery *gallery, const char *kind, const char *subject, sb_figure *figure);

// Figures for plots/rows.gp: a label, one or two marks and a remark on each row.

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
