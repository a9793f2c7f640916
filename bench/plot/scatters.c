// Figures with one mark for each variant: the roofline, and error against time.
#include "bench/figures/chart.h"
#include "bench/figures/gnuplot.h"
#include "bench/plot/entries.h"
#include "bench/plot/plot.h"
#include "host/verify/cost/cards.h"
#include "host/verify/cost/requests.h"

static double intensity(const sb_result *point) {
    if (isnan(sb_estimated_time(point)))
        return NAN;
    const uint64_t *counts = point->cost->figures.counts;
    const double ratio =
        (double)counts[SB_COUNT_FLOP] / ((double)counts[SB_COUNT_SHARED_PASSES] * SB_LINE_BYTES +
                                         (double)counts[SB_COUNT_GLOBAL_SECTORS] * SB_SECTOR_BYTES);
    return isnormal(ratio) ? ratio : NAN;
}

static double estimate_under_roof(const sb_result *point) {
    return isnan(intensity(point)) ? NAN : sb_estimated_time(point);
}

static double time_under_roof(const sb_result *point) {
    return isnan(intensity(point)) ? NAN : sb_gpu_time(point);
}

// A slope for shared memory and L1, and a level for the FP32 units and for the tensor cores.
static void add_roofs(sb_chart *chart, const sb_card *card, int sms) {
    const double tera_cycles = 1e-6 * card->mhz * sms;
    const double tb_per_s = tera_cycles * card->shared_bytes;
    const double fp32 = 2 * tera_cycles * card->fp32, tensor = tera_cycles * card->tensor_flop;
    sb_range_add(&chart->x, 2.5 * tensor / tb_per_s);
    sb_range_add(&chart->x, fp32 / tb_per_s / 4);
    sb_range_add(&chart->y, 1.3 * tensor);
    sb_range_add(&chart->y, chart->x.min * tb_per_s / 2);
    const sb_range x =
        sb_set_axis(&chart->figure, "x", "FLOP for each byte of shared memory and L1 traffic",
                    SB_LOG, chart->x);
    sb_set_axis(&chart->figure, "y", "TFLOP/s executed", SB_LOG, chart->y);
    sb_chart_guide(chart, (sb_range){x.min, fp32 / tb_per_s}, (sb_range){x.min * tb_per_s, fp32},
                   sb_format("shared memory, %s TB/s", sb_number_text(tb_per_s)));
    sb_chart_guide(chart, (sb_range){fp32 / tb_per_s, tensor / tb_per_s}, (sb_range){fp32, tensor},
                   "");
    sb_chart_guide(chart, (sb_range){fp32 / tb_per_s, x.max}, (sb_range){fp32, fp32},
                   sb_format("FP32, %s", sb_rate_text(1e12 * fp32)));
    sb_chart_guide(chart, (sb_range){tensor / tb_per_s, x.max}, (sb_range){tensor, tensor},
                   sb_format("FP16 mma, %s", sb_rate_text(1e12 * tensor)));
}

// One file's, since the roofs are one card's.
static void draw_roofline(const sb_results *results, sb_gallery *gallery, sb_span shape, int file,
                          sb_source source) {
    const bool estimated = source == SB_ESTIMATED;
    const sb_metric time = estimated ? estimate_under_roof : time_under_roof;
    sb_chart chart = sb_chart_new(estimated ? "Roofline, from estimated times" : "Roofline");
    const sb_entries entries = sb_entries_of(shape, time);
    const sb_result *last = NULL;
    SB_EACH (entry, entries) {
        const sb_result *point = *entry;
        if (point->file != file)
            continue;
        sb_chart_series(&chart, point, sb_entry_label(results, point), 0, 1);
        sb_chart_point(&chart, intensity(point),
                       1e-6 * (double)point->cost->figures.counts[SB_COUNT_FLOP] / time(point));
        sb_figure_credit(&chart.figure, results, last = point, source);
    }
    const int sms = last ? sb_modelled_gpu_of(results, last).sms : 0;
    if (!sms)
        return;
    sb_figure_note(
        &chart.figure,
        "Slice: %s. FLOP and bytes are counted in the PTX, so work that a variant repeats "
        "raises its mark. The roofs are the card's in docs/cost.md. A mark far below them "
        "waits on latency, or leaves SMs idle.",
        sb_shape_text(last, SB_BY_SHAPE, SB_AXES));
    add_roofs(&chart, sb_card_of(last->cost->arch), sms);
    sb_set(&chart.figure, "scatter", true);
    sb_gallery_draw(gallery, estimated ? "estimated-roofline" : "roofline", last->workload,
                    sb_chart_finish(&chart), sb_script_lines);
}

// On the largest featured shape of the first workload, which comes nearest to filling the GPU.
void sb_draw_rooflines(const sb_results *results, sb_gallery *gallery, sb_source source) {
    const sb_metric time = source == SB_ESTIMATED ? estimate_under_roof : time_under_roof;
    sb_span shapes[SB_MAX_FEATURED];
    const int count = sb_leading_shapes(results, time, shapes);
    for (int file = 0; count && file < results->n_files; file++)
        draw_roofline(results, gallery, shapes[count - 1], file, source);
}

static double time_with_error(const sb_result *point) {
    return point->max_error > 0 ? sb_gpu_time(point) : NAN;
}

static double estimate_with_error(const sb_result *point) {
    return point->max_error > 0 && !point->repetitions ? sb_estimated_time(point) : NAN;
}

static double loose_time(const sb_result *point) {
    return sb_is_loose(point) ? time_with_error(point) : NAN;
}

static double loose_estimate(const sb_result *point) {
    return sb_is_loose(point) ? estimate_with_error(point) : NAN;
}

// For each workload on which a kernel with a tolerance of its own has an error and a time.
void sb_draw_errors(const sb_results *results, sb_gallery *gallery, sb_source source) {
    const bool estimated = source == SB_ESTIMATED;
    const sb_metric time = estimated ? estimate_with_error : time_with_error;
    for (sb_span workload = {0}; sb_next_group(results->points, SB_BY_WORKLOAD, &workload);) {
        sb_span shapes[SB_MAX_FEATURED];
        const int count =
            sb_featured_shapes(workload, estimated ? loose_estimate : loose_time, shapes);
        if (!count)
            continue;
        sb_chart chart =
            sb_chart_new(estimated ? "Error against estimated time" : "Error against time");
        const sb_entries entries = sb_entries_of(shapes[count - 1], time);
        SB_EACH (entry, entries) {
            sb_chart_series(&chart, *entry, sb_entry_label(results, *entry), 0, 1);
            sb_chart_point(&chart, time(*entry), (*entry)->max_error);
            sb_figure_credit(&chart.figure, results, *entry, source);
        }
        sb_figure_note(&chart.figure,
                       "Slice: %s. Each variant at its fastest block size. Down and to the left is "
                       "better.",
                       sb_shape_text(shapes[count - 1].begin, SB_BY_SHAPE, SB_AXES));
        sb_set_axis(&chart.figure, "x",
                    estimated ? "estimated time for a launch" : "time for a launch", SB_LOG_TIME,
                    chart.x);
        sb_set_axis(&chart.figure, "y", "largest error against the reference", SB_LOG, chart.y);
        sb_set(&chart.figure, "scatter", true);
        sb_gallery_draw(gallery, estimated ? "estimated-accuracy" : "accuracy",
                        workload.begin->workload, sb_chart_finish(&chart), sb_script_lines);
    }
}
