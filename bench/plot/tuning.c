// Time against the values of a --define, with a line for each setting of the others.

#include "bench/plot/plot.h"

typedef struct {
    const sb_result *point;
    int series;
    double value;
} setting;

// NaN unless it is a positive number. The rankings show the builds of other values.
static double value_of(const sb_result *point, const char *name) {
    SB_EACH (define, point->defines)
        if (strcmp(define->name, name) == 0) {
            char *end;
            const double value = strtod(define->value, &end);
            return !*end && value > 1e-9 && value < 1e15 ? value : NAN;
        }
    return NAN;
}

static const char *label_without(const sb_result *point, const char *name) {
    sb_result rest = {.loose_tolerance = point->loose_tolerance};
    SB_EACH (define, point->defines)
        if (strcmp(define->name, name) != 0)
            *SB_PUSH(rest.defines) = *define;
    rest.variant = point->variant;
    rest.file = point->file;
    return sb_entry_label(&rest);
}

static int by_series_and_value(const void *first, const void *second) {
    const setting *a = first, *b = second;
    return a->series != b->series ? a->series - b->series
                                  : (a->value > b->value) - (a->value < b->value);
}

static void draw_define(sb_gallery *gallery, sb_rows shape, const char *name, sb_source source) {
    const bool estimated = source == SB_ESTIMATED;
    const sb_metric time = estimated ? sb_estimated_time : sb_median_time;
    const sb_rows entries = sb_entries_of(shape, time);
    SB_LIST(setting) settings = {0};
    sb_lines labels = {0};
    SB_EACH (entry, entries)
        if (!isnan(value_of(entry, name)))
            *SB_PUSH(settings) = (setting){entry, sb_index_of(&labels, label_without(entry, name)),
                                           value_of(entry, name)};
    if (settings.count <= labels.count)
        return;
    SB_SORT(settings, by_series_and_value);

    const char *shown = sb_name_text(name);
    sb_figure figure = sb_figure_new(
        sb_format("%s against %s", estimated ? "Estimated time" : "Time", shown), source);
    SB_EACH (s, settings) {
        if (s->series == figure.count)
            sb_chart_series(&figure, s->point, labels.items[s->series], estimated + s->series);
        sb_chart_mark(&figure, s->point, s->value, time(s->point), !estimated, NAN);
    }
    sb_figure_note(&figure, "Slice: %s. Each build at its fastest block size.",
                   sb_shape_text(shape.items));
    sb_set_axis(&figure, 'x', shown, SB_LOG_VALUES);
    sb_set_axis(&figure, 'y', estimated ? "estimated time for a launch" : "time for a launch",
                SB_LOG_TIME);
    sb_chart_draw(gallery, estimated ? "estimated-tuning" : "tuning", name, &figure);
}

static double time_of_build(const sb_result *point) {
    return point->defines.count ? point->median : NAN;
}

static double estimate_of_build(const sb_result *point) {
    return point->defines.count ? sb_estimated_time(point) : NAN;
}

// On the first workload's largest featured shape.
void sb_draw_tuning(const sb_results *results, sb_gallery *gallery, sb_source source) {
    const sb_shapes shapes = sb_leading_shapes(
        results->points, source == SB_ESTIMATED ? estimate_of_build : time_of_build);
    if (!shapes.count)
        return;
    const sb_rows shape = shapes.items[shapes.count - 1];
    sb_lines names = {0};
    SB_EACH (point, shape)
        SB_EACH (define, point->defines)
            sb_add_if_new(&names, define->name);
    SB_EACH (name, names)
        draw_define(gallery, shape, *name, source);
}
