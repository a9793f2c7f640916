// Figures with a line for each variant: a metric along one axis of the sweep.
#include "bench/figures/chart.h"
#include "bench/figures/gnuplot.h"
#include "bench/plot/entries.h"
#include "bench/plot/plot.h"

enum { MAX_SERIES = 64, MAX_TICKS = 13, PANELS_ACROSS = 4, LEAST_SWING = 20 };

typedef struct {
    const char *name, *title, *label, *note;
    const char *needs; // null if its absence goes without saying
    sb_metric metric;
    sb_scale scale;
    sb_source source;
    bool panels;   // one for each variant, where their lines would hide each other
    unsigned axes; // a bit for each axis to draw along
} curve_kind;

static double speedup(const sb_result *point) {
    return point->speedup;
}

static double time_per_prefix(const sb_result *point) {
    return point->median /
           (2.0 * point->axes[SB_PERMUTATIONS] * point->axes[SB_SEQ_LEN] * point->axes[SB_SAMPLES]);
}

static double occupancy_percent(const sb_result *point) {
    return 100 * sb_occupancy(point);
}

#define SPREAD "Medians, with bars over the middle half of the repetitions."
static const curve_kind kinds[] = {
    {"time", "Time", "time for a launch", SPREAD, "timed points", sb_median_time, SB_LOG_TIME,
     SB_MEASURED, false, 1 << SB_SEQ_LEN | 1 << SB_PERMUTATIONS | 1 << SB_THREADS},
    {"time-per-prefix", "Time per prefix", "time for a prefix",
     SPREAD " A flat line means that time grows in step with seq_len.", NULL, time_per_prefix,
     SB_LOG_TIME, SB_MEASURED, false, 1 << SB_SEQ_LEN},
    {"speedup", "Speed-up over " SB_BASELINE_VARIANT, "speed-up (×)",
     "Ratios of medians at the same block size. Above 1 is faster.", NULL, speedup, SB_LOG,
     SB_MEASURED, false, 1 << SB_SEQ_LEN | 1 << SB_PERMUTATIONS},
    {"estimated-time", "Estimated time", "estimated time for a launch", "Lower is better.",
     "GPU points with a cost", sb_estimated_time, SB_LOG_TIME, SB_ESTIMATED, false,
     1 << SB_SEQ_LEN | 1 << SB_PERMUTATIONS | 1 << SB_THREADS},
    {"occupancy", "Occupancy", "occupancy (% of an SM's warps)",
     "Lines are theoretical occupancy, which is a limit and not a speed.", NULL, occupancy_percent,
     SB_LINEAR, SB_CALCULATED, true, 1 << SB_SEQ_LEN | 1 << SB_THREADS},
};

static const char *const axis_labels[SB_AXES] = {
    "samples", "seq_len (tokens)", "n_permutations (pairs of walks)", "threads (a block)"};

// The first point of each series in the slice, in the table's order. Returns how many there are.
static int find_series(sb_span workload, const sb_result *anchor, sb_axis axis, sb_metric metric,
                       const sb_result *series[MAX_SERIES]) {
    int count = 0;
    for (const sb_result *point = workload.begin; point < workload.end; point++) {
        if (!sb_in_slice(point, anchor, axis) || isnan(metric(point)))
            continue;
        int known = 0;
        while (known < count && !sb_same_series(series[known], point))
            known++;
        if (known < count || count == MAX_SERIES)
            continue;
        int at = count++;
        for (; at > 0 && (series[at - 1]->rank != point->rank
                              ? series[at - 1]->rank > point->rank
                              : strcmp(series[at - 1]->variant, point->variant) > 0);
             at--)
            series[at] = series[at - 1];
        series[at] = point;
    }
    return count;
}

static const char *series_label(const sb_results *results, const sb_result *point) {
    const char *label = sb_file_tag(results, point->file);
    sb_append(&label, "%s", sb_clip(point->variant, 20));
    if (*sb_tuning_text(point))
        sb_append(&label, ", %s", sb_clip(sb_tuning_text(point), 48));
    if (point->peer)
        sb_append(&label, " (peer, %s)", point->gpu ? "GPU" : "CPU");
    return label;
}

// Says why a line stops short.
static void note_gaps(sb_figure *figure, sb_span workload, const sb_result *anchor, sb_axis axis,
                      sb_metric metric) {
    int counts[SB_STATUSES] = {0};
    for (const sb_result *point = workload.begin; point < workload.end; point++)
        counts[point->status] +=
            sb_in_slice(point, anchor, axis) && isnan(metric(point)) &&
            (point->gpu || metric == sb_median_time || metric == time_per_prefix);
    const char *gaps = "";
    if (metric == sb_estimated_time && counts[SB_STATUS_OK] + counts[SB_STATUS_UNTIMED])
        gaps = sb_format("%d with no cost", counts[SB_STATUS_OK] + counts[SB_STATUS_UNTIMED]);
    counts[SB_STATUS_UNTIMED] *= metric != sb_estimated_time;
    for (int status = SB_STATUS_OK + 1; status < SB_STATUSES; status++)
        if (counts[status])
            sb_join(&gaps, ", ", "%d %s", counts[status], sb_status_names[status]);
    if (*gaps)
        sb_figure_note(figure, "Points not drawn: %s.", gaps);
}

static bool is_on_curve(const sb_result *point, const sb_result *series, const curve_kind *kind,
                        const sb_result *anchor, sb_axis axis) {
    return sb_same_series(point, series) && sb_in_slice(point, anchor, axis) &&
           !isnan(kind->metric(point));
}

// A panel is not worth its room for a nearly level line and nothing else. Drops such series, and
// returns a list of them.
static const char *drop_level(const sb_results *results, const curve_kind *kind, sb_span workload,
                              const sb_result *anchor, sb_axis axis, const sb_result **series,
                              int *count) {
    const char *dropped = "";
    int kept = 0;
    for (int i = 0; i < *count; i++) {
        sb_range range = SB_EMPTY_RANGE;
        bool has_bars = false;
        for (const sb_result *point = workload.begin; point < workload.end; point++)
            if (is_on_curve(point, series[i], kind, anchor, axis)) {
                sb_range_add(&range, kind->metric(point));
                has_bars |= !isnan(point->takes.achieved_occupancy);
            }
        if (has_bars || range.max - range.min >= LEAST_SWING)
            series[kept++] = series[i];
        else
            sb_join(&dropped, ", ", "%s at up to %.0f%%", series_label(results, series[i]),
                    range.max);
    }
    *count = kept;
    return dropped;
}

typedef struct {
    sb_chart chart;
    bool achieved;    // it has bars of achieved occupancy
    int extrapolated; // points
} curves;

static void add_point(curves *drawn, const sb_results *results, const curve_kind *kind,
                      const sb_result *point, sb_axis axis) {
    sb_chart *chart = &drawn->chart;
    const double x = point->axes[axis], y = kind->metric(point);
    sb_figure_credit(&chart->figure, results, point, kind->source);
    if (kind->source == SB_MEASURED) {
        const double per_time = kind->scale == SB_LOG_TIME ? y / point->median : NAN;
        sb_chart_mark(chart, x, y, point->low * per_time, point->high * per_time, point->flags,
                      NAN);
    } else if (kind->source == SB_ESTIMATED) {
        sb_chart_point(chart, x, y);
        drawn->extrapolated += point->cost->figures.basis == SB_BASIS_EXTRAPOLATED;
    } else {
        const double achieved = 100 * point->takes.achieved_occupancy;
        sb_chart_mark(chart, x, y, NAN, NAN, 0, achieved);
        if (!isnan(achieved))
            sb_figure_credit(&chart->figure, results, point, SB_MEASURED);
        drawn->achieved |= !isnan(achieved);
    }
}

static void lay_out(sb_chart *chart, const curve_kind *kind, sb_axis axis) {
    const int across = !kind->panels ? 1 : (int)fmin(chart->series, PANELS_ACROSS);
    if (kind->panels)
        sb_range_add(&chart->y, 100);
    const sb_range ends =
        sb_set_axis(&chart->figure, "x", axis_labels[axis], SB_LOG_BARE, chart->x);
    sb_chart_tick_values(chart, ends, across > 2 ? 6 : MAX_TICKS);
    sb_set_axis(&chart->figure, "y", kind->label, kind->scale, chart->y);
    sb_chart_finish(chart);
    if (kind->panels) {
        sb_set(&chart->figure, "across", across);
        chart->figure.height = 60 + 210 * ((chart->series + across - 1) / across);
    }
}

static void draw_curve(const sb_results *results, sb_gallery *gallery, const curve_kind *kind,
                       sb_span workload, const sb_result *anchor, sb_axis axis) {
    curves drawn = {.chart =
                        sb_chart_new(sb_format("%s against %s", kind->title, sb_axis_names[axis]))};
    sb_figure *figure = &drawn.chart.figure;
    const sb_result *series[MAX_SERIES];
    int count = find_series(workload, anchor, axis, kind->metric, series);
    const bool crowded = count == MAX_SERIES;
    const char *level =
        kind->panels ? drop_level(results, kind, workload, anchor, axis, series, &count) : "";
    if (!count)
        return;
    for (int i = 0, twins = 0; i < count; i++) {
        const bool same_variant = i && strcmp(series[i - 1]->variant, series[i]->variant) == 0;
        twins = same_variant && series[i - 1]->file == series[i]->file ? twins + 1 : 0;
        const char *label = series_label(results, series[i]);
        if (kind->panels)
            sb_put(figure, "panels", label);
        // The first line of an estimate is already dashed.
        sb_chart_series(&drawn.chart, series[i], label,
                        (kind->source == SB_ESTIMATED) + series[i]->file + twins * results->n_files,
                        kind->panels ? i + 1 : 1);
        for (const sb_result *point = workload.begin; point < workload.end; point++)
            if (is_on_curve(point, series[i], kind, anchor, axis))
                add_point(&drawn, results, kind, point, axis);
    }

    sb_figure_note(figure, "Slice: %s. %s", sb_shape_text(anchor, SB_BY_LAUNCH, axis), kind->note);
    if (kind->panels)
        sb_figure_note(figure, drawn.achieved ? "Bars are achieved occupancy."
                                              : "Achieved occupancy was not measured.");
    if (*level)
        sb_figure_note(figure, "Nearly level, and not drawn: %s.", level);
    if (drawn.extrapolated)
        sb_figure_note(
            figure,
            "The counts behind %d of the slowest points are extrapolated from smaller shapes.",
            drawn.extrapolated);
    sb_figure_note_flags(figure, drawn.chart.flags);
    note_gaps(figure, workload, anchor, axis, kind->metric);
    if (crowded)
        sb_figure_note(figure, "At most %d lines are drawn.", MAX_SERIES);
    lay_out(&drawn.chart, kind, axis);
    sb_gallery_draw(gallery, sb_format("%s-%s", kind->name, sb_axis_names[axis]), anchor->workload,
                    figure, sb_script_lines);
}

void sb_draw_curves(const sb_results *results, sb_gallery *gallery, sb_source source) {
    for (const curve_kind *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++) {
        for (sb_axis axis = 0; kind->source == source && axis < SB_AXES; axis++) {
            if (!(kind->axes >> axis & 1))
                continue;
            bool any = false;
            for (sb_span workload = {0};
                 sb_next_group(results->points, SB_BY_WORKLOAD, &workload);) {
                const sb_result *anchor = sb_choose_slice(workload, axis, kind->metric);
                if (anchor)
                    draw_curve(results, gallery, kind, workload, anchor, axis);
                any |= anchor != NULL;
            }
            if (!any && kind->needs)
                sb_add_line(&gallery->left_out, "%s against %s: needs %s at two values of %s.",
                            kind->title, sb_axis_names[axis], kind->needs, sb_axis_names[axis]);
        }
    }
}
