// What one file's estimates say, and how they compare with its timings.
#include "bench/common/statistics.h"
#include "bench/plot/entries.h"
#include "bench/plot/plot.h"

static void find_accuracy(sb_lines *findings, sb_span points, int file) {
    SB_LIST(double) ratios = {0};
    const sb_result *worst = NULL;
    for (const sb_result *point = points.begin; point < points.end; point++) {
        const double ratio = sb_measured_over_estimated(point);
        if (point->file != file || isnan(ratio))
            continue;
        *SB_PUSH(ratios) = ratio;
        if (!worst || fabs(log(ratio)) > fabs(log(sb_measured_over_estimated(worst))))
            worst = point;
    }
    if (worst)
        sb_add_line(findings,
                    "Measured over estimated time has a median of %s on %s. It is furthest "
                    "from 1 for %s at %s: %s.",
                    sb_number_text(sb_quantile(ratios.items, ratios.count, 0.5)),
                    sb_plural(ratios.count, "point"), sb_launch_text(worst),
                    sb_shape_text(worst, SB_BY_SHAPE, SB_AXES),
                    sb_number_text(sb_measured_over_estimated(worst)));
}

static const sb_result *least_estimate(sb_span shape, int file, const char *variant) {
    const sb_entries entries = sb_entries_of(shape, sb_estimated_time);
    SB_EACH (entry, entries)
        if ((*entry)->file == file && (!variant || strcmp((*entry)->variant, variant) == 0))
            return *entry;
    return NULL;
}

static void find_estimated_winners(sb_lines *findings, sb_span workload, int file) {
    sb_lines winners = {0};
    int *wins = sb_hold(workload.end - workload.begin, sizeof *wins);
    int shapes = 0;
    for (sb_span shape = {0}; sb_next_group(workload, SB_BY_SHAPE, &shape);) {
        const sb_result *winner = least_estimate(shape, file, NULL);
        if (!winner)
            continue;
        wins[sb_index_of(&winners, winner->variant)]++;
        shapes++;
    }
    const char *tally = "";
    for (int i = 0; i < winners.count; i++)
        sb_join(&tally, ", ", "%s on %d", sb_name_text(winners.items[i]), wins[i]);
    if (shapes > 1)
        sb_add_line(findings, "Estimated, not timed. Of %d shapes of %s, the fastest is %s.",
                    shapes, sb_name_text(workload.begin->workload), tally);
}

const char *sb_estimated_duel(sb_span points, int file, const char *variant, const char *rival) {
    sb_range ratios = SB_EMPTY_RANGE;
    int shapes = 0, wins = 0;
    for (sb_span shape = {0}; sb_next_group(points, SB_BY_SHAPE, &shape);) {
        const sb_result *own = least_estimate(shape, file, variant);
        const sb_result *other = least_estimate(shape, file, rival);
        if (!own || !other)
            continue;
        sb_range_add(&ratios, sb_estimated_time(own) / sb_estimated_time(other));
        wins += sb_estimated_time(own) < sb_estimated_time(other);
        shapes++;
    }
    return shapes ? sb_format(" By estimate it wins %d of %s, and takes from %s× to %s× "
                              "the time.",
                              wins, sb_plural(shapes, "shape"), sb_number_text(ratios.min),
                              sb_number_text(ratios.max))
                  : "";
}

static void find_uncosted(sb_lines *findings, sb_span points, int file) {
    const sb_result *first = NULL;
    int count = 0;
    for (const sb_result *point = points.begin; point < points.end; point++)
        if (point->file == file && *point->cost_reason && point->status != SB_STATUS_MISFIT) {
            first = first ? first : point;
            count++;
        }
    if (first)
        sb_add_line(findings, "%d GPU point%s no estimate. For %s at %s: %.*s.", count,
                    count == 1 ? " has" : "s have", sb_launch_text(first),
                    sb_shape_text(first, SB_BY_SHAPE, SB_AXES),
                    (int)strcspn(first->cost_reason, "\n"), first->cost_reason);
}

void sb_find_in_estimates(sb_lines *findings, const sb_results *results, int file) {
    const int before = findings->count;
    find_accuracy(findings, results->points, file);
    const bool timed = findings->count > before;
    for (sb_span workload = {0};
         !timed && sb_next_group(results->points, SB_BY_WORKLOAD, &workload);)
        find_estimated_winners(findings, workload, file);
    find_uncosted(findings, results->points, file);
}
