#include "bench/figures/gallery.h"

enum { AXIS_HEIGHT = 56 };

void sb_rows_add(sb_figure *figure, const char *label, const char *remark) {
    figure->count =
        sb_put(figure, "rows", "label=%s remark=%s heading=%d", label, remark ?: "", !remark);
}

void sb_rows_mark(sb_figure *figure, const sb_result *point, double value, double low, double high,
                  double shift) {
    const int flags = point && !isnan(low) ? (int)point->flags & SB_MARKED_FLAGS : 0;
    sb_put(figure, "marks", "row=%g value=%g low=%g high=%g flags=%d colour=%d marker=%d",
           figure->count + shift, value, fmin(low, value), fmax(high, value), flags,
           sb_colour_of(point), sb_marker_of(point));
    sb_range_add(&figure->x, fmin(low, value));
    sb_range_add(&figure->x, fmax(high, value));
    figure->flags |= flags;
}

void sb_rows_guide(sb_figure *figure, double at) {
    sb_put(figure, "guides", "at=%g", at);
    sb_range_add(&figure->x, at);
}

void sb_rows_draw(sb_gallery *gallery, const char *kind, const char *subject, sb_figure *figure,
                  const char *label, sb_scale scale) {
    sb_set_axis(figure, 'x', label, scale);
    sb_gallery_draw(gallery, kind, subject, figure, sb_script_rows,
                    AXIS_HEIGHT + SB_ROW_HEIGHT * figure->count);
}
