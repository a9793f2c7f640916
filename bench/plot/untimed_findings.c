// What one file says with no timing: what ran, what fits, what limits a launch, and who does most.
#include "bench/plot/plot.h"
#include "bench/results/selection.h"

enum { MAX_FAILURES_NAMED = 5 };

void sb_find_failures(sb_lines *findings, const sb_results *results, int file) {
    const sb_span points = results->points;
    const char *tag = sb_file_tag(results, file);
    int count = 0;
    for (const sb_result *point = points.begin; point < points.end; point++)
        if (point->file == file && sb_failed(point) && ++count <= MAX_FAILURES_NAMED)
            sb_add_line(findings, "%sFAILED: %s %s at %s.", tag, sb_launch_text(point),
                        point->status == SB_STATUS_WRONG ? "is wrong" : "crashed",
                        sb_shape_text(point, SB_BY_SHAPE, SB_AXES));
    if (count > MAX_FAILURES_NAMED)
        sb_add_line(findings, "%sFAILED: %d more, in the table.", tag, count - MAX_FAILURES_NAMED);
}

void sb_find_in_statuses(sb_lines *findings, const sb_results *results, int file) {
    const int missing = results->files[file].missing_shards;
    if (missing)
        sb_add_line(findings, "The sweep is incomplete: it lacks %s.", sb_plural(missing, "shard"));

    int counts[SB_STATUSES] = {0}, noisy = 0, throttled = 0;
    SB_EACH (point, results->files[file].points) {
        counts[point->status]++;
        noisy += (point->flags & SB_NOISY) != 0;
        throttled += (point->flags & SB_THROTTLED) != 0;
    }
    const int total = results->files[file].points.count;
    const char *tally = "";
    for (int status = 0; status < SB_STATUSES; status++)
        if (counts[status])
            sb_join(&tally, ", ", "%d %s", counts[status], sb_status_names[status]);
    sb_add_line(
        findings, "%s%s%s.%s%s", sb_plural(total, "point"), total ? ": " : "", tally,
        noisy || throttled ? sb_format(" Flagged: %d noisy, %d throttled.", noisy, throttled) : "",
        counts[SB_STATUS_UNTIMED]
            ? " Untimed points had no GPU: their figures are counted, calculated or estimated."
            : "");
}

// Of the variant's points that have the metric, whether this is the first with the highest value.
static bool is_highest(sb_span points, const sb_result *point, sb_metric metric) {
    const double value = metric(point);
    for (const sb_result *other = points.begin; other < points.end && !isnan(value); other++)
        if (other->file == point->file && strcmp(other->variant, point->variant) == 0 &&
            (metric(other) > value || (metric(other) == value && other < point)))
            return false;
    return !isnan(value);
}

static void find_launch_limits(sb_lines *findings, sb_span shape, int file) {
    const char *items = "";
    for (const sb_result *point = shape.begin; point < shape.end; point++) {
        if (point->file != file || !is_highest(shape, point, sb_occupancy))
            continue;
        sb_join(&items, "; ", "%s %s", sb_launch_text(point), sb_percent_text(sb_occupancy(point)));
        if (*point->limiter && sb_occupancy(point) < 1)
            sb_append(&items, ", limited by %s", sb_clip(point->limiter, 48));
        if (point->sm_fill < 1)
            sb_append(&items, ", on %s of the SMs", sb_percent_text(point->sm_fill));
    }
    if (*items)
        sb_add_line(findings, "Calculated, not timed. The highest occupancy at %s: %s.",
                    sb_shape_text(shape.begin, SB_BY_SHAPE, SB_AXES), items);
}

static double spills(const sb_result *point) {
    return point->takes.spill_bytes > 0 ? point->takes.spill_bytes : NAN;
}

static double shortness_of_misfit(const sb_result *point) {
    return point->status == SB_STATUS_MISFIT ? -(double)point->axes[SB_SEQ_LEN] : NAN;
}

static void find_spills_and_misfits(sb_lines *findings, sb_span points, int file) {
    const char *spilled = "", *misfits = "";
    for (const sb_result *point = points.begin; point < points.end; point++) {
        if (point->file == file && is_highest(points, point, spills))
            sb_join(&spilled, "; ", "%s, up to %s bytes", sb_name_text(point->variant),
                    sb_number_text(spills(point)));
        if (point->file == file && is_highest(points, point, shortness_of_misfit))
            sb_join(&misfits, "; ", "%s at %s", sb_launch_text(point),
                    sb_shape_text(point, SB_BY_SHAPE, SB_AXES));
    }
    if (*spilled)
        sb_add_line(findings, "Register spills: %s.", spilled);
    if (*misfits)
        sb_add_line(findings, "The shortest launches that do not fit: %s.", misfits);
}

static void find_in_work_counts(sb_lines *findings, sb_span launch, int file) {
    const char *items = "";
    for (int i = 0; i < SB_COUNTERS; i++) {
        const sb_result *least = NULL, *most = NULL;
        for (const sb_result *point = launch.begin; point < launch.end; point++) {
            if (point->file != file || isnan(point->counters[i]))
                continue;
            least = !least || point->counters[i] < least->counters[i] ? point : least;
            most = !most || point->counters[i] > most->counters[i] ? point : most;
        }
        if (least && most && least != most)
            sb_join(&items, "; ", "%s range from %s (%s) to %s (%s)", sb_counter_names[i],
                    sb_number_text(least->counters[i]), sb_name_text(least->variant),
                    sb_number_text(most->counters[i]), sb_name_text(most->variant));
    }
    if (*items)
        sb_add_line(findings, "Counted in the source, at %s: %s.",
                    sb_shape_text(launch.begin, SB_BY_LAUNCH, SB_AXES), items);
}

// The first workload and the first counted shape stand for the rest, which the figures show.
void sb_find_in_exact_figures(sb_lines *findings, const sb_results *results, int file) {
    find_spills_and_misfits(findings, results->points, file);
    // Occupancy and the source's counts are poor guides to speed, and give way to estimates.
    SB_EACH (point, results->files[file].points)
        if (point->cost)
            return;
    const int before = findings->count;
    for (sb_span workload = {0};
         findings->count == before && sb_next_group(results->points, SB_BY_WORKLOAD, &workload);) {
        sb_span shapes[SB_MAX_FEATURED];
        if (sb_featured_shapes(workload, sb_occupancy, shapes))
            find_launch_limits(findings, shapes[0], file);
    }
    sb_span launch = {0};
    if (sb_next_group(results->work_counts, SB_BY_LAUNCH, &launch))
        find_in_work_counts(findings, launch, file);
}
