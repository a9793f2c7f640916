#include "bench/figures/gallery.h"

enum {
    DASHES = 5,
    LEAST_HEIGHT = 440,
    KEY_ROW = 19,
    KEY_MARGIN = 70,
    PANEL = 210,
    PANELS_MARGIN = 60
};

void sb_chart_series(sb_figure *figure, const sb_result *point, const char *label, int dash) {
    figure->count = sb_put(figure, "series", "label=%s dash=%d colour=%d marker=%d", label,
                           1 + dash % DASHES, sb_colour_of(point), sb_marker_of(point));
}

void sb_chart_mark(sb_figure *figure, const sb_result *point, double x, double y, bool spread,
                   double bar) {
    const double scale = spread ? y / point->median : NAN;
    const double ys[] = {y, point->low * scale, point->high * scale, bar};
    const unsigned flags = figure->source == SB_MEASURED ? point->flags & SB_MARKED_FLAGS : 0;
    sb_add_line(&figure->data, "%d %.9e %.9e %.9e %.9e %u %.9e", figure->count, x, y, ys[1], ys[2],
                flags, bar);
    sb_range_add(&figure->x, *SB_PUSH(figure->xs) = x);
    for (int i = 0; i < SB_LENGTH(ys); i++)
        sb_range_add(&figure->y, ys[i]);
    figure->flags |= flags;
    sb_figure_credit(figure, point, figure->source);
}

void sb_chart_draw(sb_gallery *gallery, const char *kind, const char *subject, sb_figure *figure) {
    const int across = figure->panels_across;
    sb_set(figure, "", "panels_across=%d", across);
    sb_gallery_draw(gallery, kind, subject, figure, sb_script_lines,
                    across ? PANELS_MARGIN + PANEL * ((figure->count + across - 1) / across)
                           : (int)fmax(KEY_MARGIN + KEY_ROW * figure->count, LEAST_HEIGHT));
}
