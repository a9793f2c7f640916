#include "bench/plot/entries.h"

#include "bench/figures/figure.h"

double sb_estimated_time(const sb_result *point) {
    const bool usable = point->cost && point->cost->n_launches && !sb_failed(point);
    return usable && point->cost->figures.estimated_us > 0 ? point->cost->figures.estimated_us
                                                           : NAN;
}

double sb_gpu_time(const sb_result *point) {
    return point->gpu ? point->median : NAN;
}

double sb_measured_over_estimated(const sb_result *point) {
    return sb_gpu_time(point) / sb_estimated_time(point);
}

const char *sb_error_remark(const sb_result *point) {
    return sb_is_loose(point) && !isnan(point->max_error)
               ? sb_format(", error %s", sb_number_text(point->max_error))
               : "";
}

bool sb_same_entry(const sb_result *a, const sb_result *b) {
    sb_result same_tile = *b;
    same_tile.tile = a->tile;
    return sb_same_series(a, &same_tile);
}

sb_entries sb_entries_of(sb_span shape, sb_metric time) {
    sb_entries entries = {0};
    for (const sb_result *point = shape.begin; point < shape.end; point++) {
        if (isnan(time(point)))
            continue;
        int at = 0;
        while (at < entries.count && !sb_same_entry(entries.items[at], point))
            at++;
        if (at == entries.count)
            SB_PUSH(entries); // NOLINT(bugprone-sizeof-expression)
        else if (time(entries.items[at]) <= time(point))
            continue;
        for (; at > 0 && time(entries.items[at - 1]) > time(point); at--)
            entries.items[at] = entries.items[at - 1];
        entries.items[at] = point;
    }
    return entries;
}

int sb_leading_shapes(const sb_results *results, sb_metric metric,
                      sb_span shapes[SB_MAX_FEATURED]) {
    int count = 0;
    for (sb_span workload = {0};
         !count && sb_next_group(results->points, SB_BY_WORKLOAD, &workload);)
        count = sb_featured_shapes(workload, metric, shapes);
    return count;
}

const char *sb_entry_label(const sb_results *results, const sb_result *point) {
    return sb_format("%s%s", sb_file_tag(results, point->file), sb_launch_text(point));
}

bool sb_any_has(sb_span points, sb_metric metric) {
    for (const sb_result *point = points.begin; point < points.end; point++)
        if (!isnan(metric(point)))
            return true;
    return false;
}
