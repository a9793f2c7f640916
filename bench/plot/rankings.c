// Figures that rank the variants, each at its best block size, on a workload's featured shapes.
#include "bench/cost/words.h"
#include "bench/figures/gnuplot.h"
#include "bench/figures/rows.h"
#include "bench/plot/entries.h"
#include "bench/plot/plot.h"

enum { MAX_ENTRIES = 160 };

typedef struct {
    const char *name, *title, *label, *note;
    const char *needs; // null if its absence goes without saying
    sb_metric marker;  // a shape may be featured if one of its points has this
    // The value to draw, or NaN. Describes it in `remark`.
    double (*value)(sb_span shape, const sb_result *point, const char **remark);
    sb_scale scale;
    sb_source source;
    double guide;
} ranking_kind;

static double time_value(sb_span shape, const sb_result *point, const char **remark) {
    (void)shape;
    sb_append(remark, "%s", sb_time_text(point->median));
    return point->median;
}

static double estimate_value(sb_span shape, const sb_result *point, const char **remark) {
    (void)shape;
    const double estimate = sb_estimated_time(point);
    if (!isnan(estimate))
        sb_append(remark, "%s, %s", sb_time_text(estimate),
                  sb_bound_text(point->cost->figures.bound));
    if (point->sm_fill < 1)
        sb_append(remark, ", %s of SMs", sb_percent_text(point->sm_fill));
    return estimate;
}

static double model_value(sb_span shape, const sb_result *point, const char **remark) {
    (void)shape;
    const double ratio = sb_measured_over_estimated(point);
    sb_append(remark, "%s×: %s over %s", sb_number_text(ratio), sb_time_text(point->median),
              sb_time_text(sb_estimated_time(point)));
    return ratio;
}

static double speedup_over(const sb_result *base, const sb_result *point, const char **remark) {
    const double speedup = base ? base->median / point->median : NAN;
    sb_append(remark, "%s×, %s", sb_number_text(speedup), sb_time_text(point->median));
    return speedup;
}

static double baseline_value(sb_span shape, const sb_result *point, const char **remark) {
    const sb_entrants baseline = {point->file, point->gpu, .variant = SB_BASELINE_VARIANT};
    return speedup_over(sb_fastest(shape, baseline), point, remark);
}

static double peer_value(sb_span shape, const sb_result *point, const char **remark) {
    const sb_entrants peers = {point->file, point->gpu, .peers = true};
    return speedup_over(sb_fastest(shape, peers), point, remark);
}

static double ceiling_value(sb_span shape, const sb_result *point, const char **remark) {
    (void)shape;
    const double share = sb_peak_share(point);
    sb_append(remark, "%s", sb_percent_text(share));
    if (!isnan(point->flop_per_s))
        sb_append(remark, ", %s", sb_rate_text(point->flop_per_s));
    if (point->dense_equivalent)
        sb_append(remark, " dense-equivalent");
    return 100 * share;
}

static double sm_fill(const sb_result *point) {
    return point->status == SB_STATUS_MISFIT ? NAN : point->sm_fill;
}

static double fill_value(sb_span shape, const sb_result *point, const char **remark) {
    (void)shape;
    const double blocks = point->takes.blocks;
    if (!isnan(blocks))
        sb_append(remark, "%s block%s", sb_number_text(blocks), blocks == 1 ? "" : "s");
    if (!isnan(blocks) && !isnan(sb_occupancy(point)))
        sb_append(remark, ", occupancy %s", sb_percent_text(sb_occupancy(point)));
    return 100 * sm_fill(point);
}

static double baseline_time(const sb_result *point) {
    return point->speedup;
}

static double peer_time(const sb_result *point) {
    return point->peer ? point->median : NAN;
}

#define BEST "Each variant at its fastest block size. "
static const ranking_kind kinds[] = {
    {"ranking", "Time of each variant", "time for a launch",
     BEST "Medians, with bars over the middle half of the repetitions.", "timed points",
     sb_median_time, time_value, SB_LOG_TIME, SB_MEASURED, NAN},
    {"speedup", "Speed-up over " SB_BASELINE_VARIANT, "speed-up (×)", BEST "Ratios of medians.",
     NULL, baseline_time, baseline_value, SB_LOG, SB_MEASURED, 1},
    {"peers", "Speed-up over the fastest peer", "speed-up (×)",
     BEST "Ratios of medians, against the fastest other library on the same device.",
     "the points that `ninja peers` adds", peer_time, peer_value, SB_LOG, SB_MEASURED, 1},
    {"ceiling", "Useful arithmetic against the device's ceiling", "share of the FP32 peak (%)",
     BEST "The peak is measured on a CPU and calculated for a GPU. Tensor cores can pass it, and "
          "so can a dense-equivalent rate, which counts arithmetic that was skipped.",
     "timed points with a peak_share", sb_peak_share, ceiling_value, SB_LINEAR, SB_MEASURED, 100},
    {"measured-over-estimated", "Measured time over estimated time", "measured over estimated (×)",
     BEST "Above 1, the GPU is slower than the model of docs/cost.md expects.", NULL,
     sb_measured_over_estimated, model_value, SB_LOG, SB_MEASURED, 1},
    {"estimated-ranking", "Estimated time of each variant", "estimated time for a launch",
     "Each variant at the block size with the least estimate, and what bounds its longest launch.",
     "GPU points with a cost, from a build with nvcc", sb_estimated_time, estimate_value,
     SB_LOG_TIME, SB_ESTIMATED, NAN},
    {"sm-fill", "How much of the GPU each grid fills", "SMs that get a block (%)",
     "Each variant at its fastest block size or, untimed, at the one with the highest occupancy.",
     NULL, sm_fill, fill_value, SB_LINEAR, SB_CALCULATED, 100},
};

static bool is_better(const ranking_kind *kind, const sb_result *point, const sb_result *than) {
    if (kind->source == SB_ESTIMATED)
        return sb_estimated_time(point) < sb_estimated_time(than);
    if (point->repetitions || than->repetitions)
        return !than->repetitions || point->median < than->median;
    return sb_occupancy(point) > sb_occupancy(than);
}

static double value_of(const ranking_kind *kind, sb_span shape, const sb_result *point) {
    return kind->value(shape, point, &(const char *){""});
}

// Times compare across devices; a ratio to something on the same device does not.
static bool ranks_above(const ranking_kind *kind, sb_span shape, const sb_result *a,
                        const sb_result *b) {
    if (kind->scale == SB_LOG_TIME)
        return value_of(kind, shape, a) < value_of(kind, shape, b);
    if (a->file != b->file || a->gpu != b->gpu)
        return a->gpu != b->gpu ? a->gpu : a->file < b->file;
    return value_of(kind, shape, a) > value_of(kind, shape, b);
}

// Each variant's best point on the shape, from the best down. Returns how many.
static int find_entries(const ranking_kind *kind, sb_span shape,
                        const sb_result *entries[MAX_ENTRIES]) {
    int count = 0;
    for (const sb_result *point = shape.begin; point < shape.end; point++) {
        if (isnan(value_of(kind, shape, point)))
            continue;
        int at = 0;
        while (at < count && !sb_same_entry(entries[at], point))
            at++;
        if (at == count && count < MAX_ENTRIES)
            entries[count++] = point;
        else if (at < count && is_better(kind, point, entries[at]))
            entries[at] = point;
    }
    for (int i = 1; i < count; i++) {
        const sb_result *entry = entries[i];
        int at = i;
        for (; at > 0 && ranks_above(kind, shape, entry, entries[at - 1]); at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
    return count;
}

static void add_shape(sb_rows *rows, const sb_results *results, const ranking_kind *kind,
                      sb_span shape) {
    const sb_result *entries[MAX_ENTRIES];
    const int count = find_entries(kind, shape, entries);
    sb_rows_heading(rows, sb_shape_text(shape.begin, SB_BY_SHAPE, SB_AXES));
    for (int i = 0; i < count; i++) {
        const sb_result *point = entries[i];
        const char *remark = "";
        const double value = kind->value(shape, point, &remark);
        sb_rows_add(rows, sb_entry_label(results, point),
                    sb_format("%s%s", remark, sb_error_remark(point)));
        if (kind->scale == SB_LINEAR && point->dense_equivalent && value > 2 * kind->guide)
            sb_rows_overflow(rows, point);
        else if (kind->scale == SB_LOG_TIME && kind->source == SB_MEASURED)
            sb_rows_mark(rows, point, value, point->low, point->high, 0);
        else if (kind->source == SB_MEASURED)
            sb_rows_mark(rows, point, value, value * point->median / point->high,
                         value * point->median / point->low, 0);
        else
            sb_rows_mark(rows, point, value, NAN, NAN, 0);
        sb_figure_credit(&rows->figure, results, point, kind->source);
    }
}

// Returns whether these workloads had anything to draw.
static bool draw_ranking(const sb_results *results, sb_gallery *gallery, const ranking_kind *kind,
                         sb_span workloads, const char *subject) {
    sb_rows rows = sb_rows_new(kind->title);
    for (sb_span workload = {0}; sb_next_group(workloads, SB_BY_WORKLOAD, &workload);) {
        sb_span shapes[SB_MAX_FEATURED];
        const int count = sb_featured_shapes(workload, kind->marker, shapes);
        for (int i = 0; i < count; i++)
            add_shape(&rows, results, kind, shapes[i]);
    }
    if (!rows.figure.credits.count)
        return false;
    sb_figure_note(&rows.figure, "%s", kind->note);
    if (!isnan(kind->guide))
        sb_rows_guide(&rows, kind->guide);
    sb_gallery_draw(gallery, kind->name, subject, sb_rows_finish(&rows, kind->label, kind->scale),
                    sb_script_rows);
    return true;
}

// The first workload with data has a figure to itself, and the others share one.
void sb_draw_rankings(const sb_results *results, sb_gallery *gallery, sb_source source) {
    for (const ranking_kind *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++) {
        if (kind->source != source)
            continue;
        sb_span first = {0};
        bool drawn = false;
        while (!drawn && sb_next_group(results->points, SB_BY_WORKLOAD, &first))
            drawn = draw_ranking(results, gallery, kind, first, first.begin->workload);
        if (drawn)
            draw_ranking(results, gallery, kind, (sb_span){first.end, results->points.end},
                         "others");
        else if (kind->needs)
            sb_add_line(&gallery->left_out, "%s: needs %s.", kind->title, kind->needs);
    }
}
