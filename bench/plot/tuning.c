// Time against the values of a --define, with a line for each setting of the others.
#include <stdlib.h>

#include "bench/figures/chart.h"
#include "bench/figures/gnuplot.h"
#include "bench/plot/entries.h"
#include "bench/plot/plot.h"

enum { MAX_TICKS = 13 };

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

static const char *label_without(const sb_results *results, const sb_result *point,
                                 const char *name) {
    sb_result rest = {.loose_tolerance = point->loose_tolerance};
    SB_EACH (define, point->defines)
        if (strcmp(define->name, name) != 0)
            *SB_PUSH(rest.defines) = *define;
    rest.variant = point->variant;
    rest.file = point->file;
    return sb_entry_label(results, &rest);
}

static int by_series_and_value(const void *first, const void *second) {
    const setting *a = first, *b = second;
    return a->series != b->series ? a->series - b->series
                                  : (a->value > b->value) - (a->value < b->value);
}

static void draw_define(const sb_results *results, sb_gallery *gallery, sb_span shape,
                        const char *name, sb_source source) {
    const bool estimated = source == SB_ESTIMATED;
    const sb_metric time = estimated ? sb_estimated_time : sb_median_time;
    const sb_entries entries = sb_entries_of(shape, time);
    SB_LIST(setting) settings = {0};
    sb_lines labels = {0};
    SB_EACH (entry, entries)
        if (!isnan(value_of(*entry, name)))
            *SB_PUSH(settings) =
                (setting){*entry, sb_index_of(&labels, label_without(results, *entry, name)),
                          value_of(*entry, name)};
    if (settings.count <= labels.count)
        return;
    qsort(settings.items, settings.count, sizeof *settings.items, by_series_and_value);

    const char *shown = sb_name_text(name);
    sb_chart chart =
        sb_chart_new(sb_format("%s against %s", estimated ? "Estimated time" : "Time", shown));
    SB_EACH (s, settings) {
        if (s->series == chart.series)
            sb_chart_series(&chart, s->point, labels.items[s->series], estimated + s->series, 1);
        if (estimated)
            sb_chart_point(&chart, s->value, time(s->point));
        else
            sb_chart_mark(&chart, s->value, s->point->median, s->point->low, s->point->high,
                          s->point->flags, NAN);
        sb_figure_credit(&chart.figure, results, s->point, source);
    }
    sb_figure_note(&chart.figure, "Slice: %s. Each build at its fastest block size.",
                   sb_shape_text(shape.begin, SB_BY_SHAPE, SB_AXES));
    sb_figure_note_flags(&chart.figure, chart.flags);
    sb_chart_tick_values(&chart, sb_set_axis(&chart.figure, "x", shown, SB_LOG_BARE, chart.x),
                         MAX_TICKS);
    sb_set_axis(&chart.figure, "y", estimated ? "estimated time for a launch" : "time for a launch",
                SB_LOG_TIME, chart.y);
    sb_gallery_draw(gallery, estimated ? "estimated-tuning" : "tuning", name,
                    sb_chart_finish(&chart), sb_script_lines);
}

static double time_of_build(const sb_result *point) {
    return point->defines.count ? point->median : NAN;
}

static double estimate_of_build(const sb_result *point) {
    return point->defines.count ? sb_estimated_time(point) : NAN;
}

// On the first workload's largest featured shape.
void sb_draw_tuning(const sb_results *results, sb_gallery *gallery, sb_source source) {
    sb_span shapes[SB_MAX_FEATURED];
    const int count = sb_leading_shapes(
        results, source == SB_ESTIMATED ? estimate_of_build : time_of_build, shapes);
    if (!count)
        return;
    sb_lines names = {0};
    for (const sb_result *point = shapes[count - 1].begin; point < shapes[count - 1].end; point++)
        SB_EACH (define, point->defines)
            sb_index_of(&names, define->name);
    SB_EACH (name, names)
        draw_define(results, gallery, shapes[count - 1], *name, source);
}
