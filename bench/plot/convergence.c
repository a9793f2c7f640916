// The error of each way of sampling, against its time.
#include "bench/figures/chart.h"
#include "bench/figures/gnuplot.h"
#include "bench/plot/plot.h"
#include "bench/results/selection.h"

static bool is_drawable(const sb_result *row) {
    return row->seconds > 0 && row->relative_error > 0;
}

static bool same_sampling(const sb_result *a, const sb_result *b) {
    return is_drawable(a) && sb_same_series(a, b) && a->sampling == b->sampling;
}

static void add_sampling(sb_chart *drawn, const sb_results *results, sb_span rows) {
    const sb_result *first = rows.begin;
    sb_chart_series(drawn, first,
                    sb_format("%s%s, %s", sb_file_tag(results, first->file),
                              sb_scheme_names[first->sampling], sb_clip(first->variant, 12)),
                    3 * first->file + SB_ROWS_STRATIFIED - first->sampling, 1);
    sb_figure_credit(&drawn->figure, results, first, SB_MEASURED);
    for (const sb_result *row = first; row < rows.end; row++)
        if (same_sampling(row, first))
            sb_chart_point(drawn, 1e6 * row->seconds, 100 * row->relative_error);
}

void sb_draw_convergence(const sb_results *results, sb_gallery *gallery) {
    bool any = false;
    for (sb_span rows = {0}; sb_next_group(results->convergence, SB_BY_WORKLOAD, &rows);) {
        sb_chart drawn = sb_chart_new("Error against time, for each sampling");
        for (sb_result *row = rows.begin; row < rows.end; row++) {
            if (!is_drawable(row))
                continue;
            const sb_result *first = rows.begin;
            while (!same_sampling(first, row))
                first++;
            if (first == row)
                add_sampling(&drawn, results, (sb_span){row, rows.end});
        }
        if (!drawn.series)
            continue;
        sb_figure_note(&drawn.figure,
                       "Slice: %s. Each line is one way of sampling, with a growing budget. Down "
                       "and to the left is better.",
                       sb_name_text(rows.begin->workload));
        sb_set_axis(&drawn.figure, "x", "time for a sample", SB_LOG_TIME, drawn.x);
        sb_set_axis(&drawn.figure, "y", "relative error (%)", SB_LOG, drawn.y);
        sb_gallery_draw(gallery, "convergence", rows.begin->workload, sb_chart_finish(&drawn),
                        sb_script_lines);
        any = true;
    }
    if (!any)
        sb_add_line(&gallery->left_out,
                    "Error against time: needs the rows that `shapbench convergence` adds.");
}
