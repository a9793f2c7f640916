// The error of each way of sampling, against its time: a figure, and findings.
#include "bench/plot/plot.h"

static int by_sampling(const void *left, const void *right) {
    const sb_result *a = left, *b = right;
    return sb_by_series(a, b) ?: (int)a->sampling - (int)b->sampling;
}

static int by_budget(const void *left, const void *right) {
    return sb_by_workload(left, right) ?: by_sampling(left, right) ?: sb_by_shape(left, right);
}

static double drawn_error(const sb_result *row) {
    return row->seconds > 0 && row->relative_error > 0 ? row->relative_error : NAN;
}

void sb_draw_convergence(const sb_results *results, sb_gallery *gallery) {
    const sb_rows rows = sb_points_with(results->convergence, drawn_error);
    SB_SORT(rows, by_budget);
    SB_EACH_GROUP (workload, rows, sb_by_workload) {
        sb_figure figure = sb_figure_new("Error against time, for each sampling", SB_MEASURED);
        SB_EACH_GROUP (line, workload, by_sampling) {
            const sb_result *first = line.items;
            sb_chart_series(&figure, first,
                            sb_format("%s%s, %s", first->file->tag,
                                      sb_scheme_names[first->sampling],
                                      sb_clip(first->variant, 12)),
                            3 * first->file->number + SB_ROWS_STRATIFIED - first->sampling);
            SB_EACH (row, line)
                sb_chart_mark(&figure, row, 1e6 * row->seconds, 100 * row->relative_error, false,
                              NAN);
        }
        sb_figure_note(&figure,
                       "Slice: %s. Each line is one way of sampling, with a growing budget. Down "
                       "and to the left is better.",
                       sb_name_text(workload.items->workload));
        sb_set_axis(&figure, 'x', "time for a sample", SB_LOG_TIME);
        sb_set_axis(&figure, 'y', "relative error (%)", SB_LOG);
        sb_chart_draw(gallery, "convergence", workload.items->workload, &figure);
    }
    if (!rows.count)
        sb_add_line(&gallery->left_out,
                    "Error against time: needs the rows that `shapbench convergence` adds.");
}

// At the most pairs that both samplings have.
static void find_latin(sb_lines *findings, sb_rows rows) {
    const char *sentence = NULL;
    SB_EACH (latin, rows) {
        const sb_result *plain = SB_FIND(row, rows,
                                         row->sampling == SB_ROWS_INDEPENDENT &&
                                             !sb_by_series(row, latin) && !sb_by_shape(row, latin));
        if (latin->sampling == SB_ROWS_LATIN && plain &&
            !isnan(latin->relative_error + plain->relative_error))
            sentence = sb_format("On %s with %d pairs, the relative error is %s from Latin squares "
                                 "and %s from independent orders.",
                                 sb_name_text(latin->workload), latin->axes[SB_PERMUTATIONS],
                                 sb_percent_text(latin->relative_error),
                                 sb_percent_text(plain->relative_error));
    }
    if (sentence)
        *SB_PUSH(*findings) = sentence;
}

// The walks' least error, and the quickest stratified run that matches it, or else the best.
static void find_stratified(sb_lines *findings, sb_rows rows) {
    const sb_result *walks = SB_LEAST(r, rows, r->sampling != SB_ROWS_STRATIFIED, drawn_error(r));
    const sb_result *best = SB_LEAST(r, rows, r->sampling == SB_ROWS_STRATIFIED, drawn_error(r));
    if (!best || !walks)
        return;
    best = SB_LEAST(r, rows,
                    r->sampling == best->sampling && r->relative_error <= walks->relative_error,
                    r->seconds)
               ?: best;
    sb_add_line(findings,
                "On %s, stratified sampling leaves %s error after %s; walks leave %s after %s.",
                sb_name_text(best->workload), sb_percent_text(best->relative_error),
                sb_time_text(1e6 * best->seconds), sb_percent_text(walks->relative_error),
                sb_time_text(1e6 * walks->seconds));
}

void sb_find_in_convergence(sb_lines *findings, const sb_results_file *file) {
    SB_EACH_GROUP (rows, file->convergence, sb_by_workload) {
        find_latin(findings, rows);
        find_stratified(findings, rows);
    }
}
