#include "bench/results/results.h"

#include <stdlib.h>

#include "bench/common/flags.h"
#include "bench/common/statistics.h"
#include "bench/results/results_file.h"

enum { NAME_WIDTH = 28 };

// The standard workload comes first.
static int compare_groups(const sb_result *a, const sb_result *b, sb_level level) {
    int order = (strcmp(a->workload, SB_DEFAULT_WORKLOAD) != 0) -
                (strcmp(b->workload, SB_DEFAULT_WORKLOAD) != 0);
    if (!order)
        order = strcmp(a->workload, b->workload);
    for (int axis = 0; axis < (int)level && !order; axis++)
        order = a->axes[axis] - b->axes[axis];
    return order;
}

static int compare_points(const void *left, const void *right) {
    const sb_result *a = left, *b = right;
    const int orders[] = {compare_groups(a, b, SB_BY_LAUNCH), a->rank - b->rank,
                          strcmp(a->variant, b->variant),     a->tile - b->tile,
                          strverscmp(a->name, b->name),       a->file - b->file};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        if (orders[i])
            return orders[i];
    return 0;
}

bool sb_next_group(sb_span within, sb_level level, sb_span *group) {
    group->begin = group->end = group->end ? group->end : within.begin;
    while (group->end < within.end && compare_groups(group->begin, group->end, level) == 0)
        group->end++;
    return group->begin < group->end;
}

void sb_summarise(sb_result *point) {
    point->low = sb_quantile(point->times, point->repetitions, 0.25);
    point->median = sb_quantile(point->times, point->repetitions, 0.5);
    point->high = sb_quantile(point->times, point->repetitions, 0.75);
}

void sb_derive(sb_result *row) {
    static const double microseconds[] = {1e-3, 1, 1e3, 1e6}; // in each sb_unit
    row->gpu = row->device ? row->device != SB_ON_CPU : row->axes[SB_THREADS] != 0;
    for (row->rank = 0;
         row->rank < sb_n_variants && strcmp(sb_variants[row->rank].name, row->variant) != 0;)
        row->rank++;
    const int count = row->repetitions = row->status == SB_STATUS_OK ? row->timings.count : 0;
    double *cpu_times = (row->times = sb_hold(2 * (size_t)count, sizeof(double))) + count;
    int usable = row->gpu ? 0 : count;
    for (int i = 0; i < count; i++) {
        const sb_timing *timing = &row->timings.items[i];
        row->times[i] = timing->real_time * microseconds[timing->time_unit];
        cpu_times[i] = timing->cpu_time * microseconds[timing->time_unit];
        usable = cpu_times[i] > 0 && isfinite(cpu_times[i]) ? usable : 0;
    }
    row->least_cpu_time = sb_quantile(cpu_times, usable, 0);
    row->median_cpu_time = sb_quantile(cpu_times, usable, 0.5);
    row->speedup = NAN;
    sb_summarise(row);
}

const char *sb_find_busy(sb_span points, int file) {
    const char *counts = "";
    for (int gpu = 1; gpu >= 0; gpu--) {
        int timed = 0, noisy = 0;
        for (const sb_result *point = points.begin; point < points.end; point++)
            if (point->file == file && point->gpu == gpu && point->repetitions) {
                timed++;
                noisy += point->flags & SB_NOISY;
            }
        if (noisy < 2 || 2 * noisy <= timed)
            continue;
        for (sb_result *point = points.begin; point < points.end; point++)
            if (point->file == file && point->gpu == gpu && point->repetitions)
                point->doubtful = point->flags & SB_NOISY;
        sb_join(&counts, " and ", "%d of %d %s", noisy, timed, gpu ? "GPU" : "CPU");
    }
    return *counts ? sb_format("The machine was busy: %s timings are noisy, so no winner is named "
                               "from them. Sweep again when it is quiet.",
                               counts)
                   : "";
}

// `offset` is that of the list within an sb_results_file.
static sb_span gather(const sb_results *results, size_t offset) {
    sb_result_list all = {sb_hold(1, sizeof(sb_result)), 0};
    for (int file = 0; file < results->n_files; file++) {
        SB_EACH (row, *(sb_result_list *)((char *)&results->files[file] + offset)) {
            row->file = file;
            row->counted = offset == offsetof(sb_results_file, work_counts);
            sb_derive(row);
            *SB_PUSH(all) = *row;
        }
    }
    qsort(all.items, all.count, sizeof *all.items, compare_points);
    return (sb_span){all.items, all.items + all.count};
}

static void find_speedups(sb_span points) {
    for (sb_span launch = {0}; sb_next_group(points, SB_BY_LAUNCH, &launch);)
        for (const sb_result *base = launch.begin; base < launch.end; base++)
            if (strcmp(base->variant, SB_BASELINE_VARIANT) == 0)
                for (sb_result *point = launch.begin; point < launch.end; point++)
                    if (point->file == base->file)
                        point->speedup = base->median / point->median;
}

bool sb_results_load(sb_results *results, const char *const *paths, int count, sb_error *error) {
    *results = (sb_results){.files = sb_hold(count, sizeof *results->files), .n_files = count};
    for (int i = 0; i < count; i++)
        if (!sb_results_read(paths[i], &results->files[i], error))
            return false;
    results->points = gather(results, offsetof(sb_results_file, points));
    results->work_counts = gather(results, offsetof(sb_results_file, work_counts));
    results->convergence = gather(results, offsetof(sb_results_file, convergence));
    find_speedups(results->points);
    return true;
}

const char *sb_shape_text(const sb_result *point, sb_level level, sb_axis except) {
    const char *text = sb_clip(point->workload, NAME_WIDTH);
    const int *axes = point->axes;
    for (sb_axis axis = SB_SEQ_LEN; axis <= SB_PERMUTATIONS; axis++)
        if (axis != except && axes[axis])
            sb_append(&text, ", %s %d", sb_axis_names[axis], axes[axis]);
    if (except != SB_SAMPLES && axes[SB_SAMPLES])
        sb_append(&text, ", %s", sb_plural(axes[SB_SAMPLES], "sample"));
    if (except != SB_THREADS && level == SB_BY_LAUNCH && axes[SB_THREADS])
        sb_append(&text, ", %d threads a block", axes[SB_THREADS]);
    return text;
}

const char *sb_tuning_text(const sb_result *point) {
    const char *text = point->tile ? sb_format("tile %d", point->tile) : "";
    SB_EACH (define, point->defines)
        sb_join(&text, ", ", "%s=%s", sb_clip(define->name, NAME_WIDTH),
                sb_clip(define->value, NAME_WIDTH));
    if (!isnan(point->loose_tolerance))
        sb_join(&text, ", ", "tolerance %g", point->loose_tolerance);
    return text;
}

const char *sb_launch_text(const sb_result *point) {
    const int threads = point->axes[SB_THREADS];
    const char *details = point->peer ? point->gpu ? "peer, GPU" : "peer, CPU"
                          : threads   ? sb_format("%d threads", threads)
                                      : "";
    if (*sb_tuning_text(point))
        sb_join(&details, ", ", "%s", sb_tuning_text(point));
    const char *name = sb_clip(point->variant, NAME_WIDTH);
    return *details ? sb_format("%s (%s)", name, details) : sb_format("%s", name);
}

const char *sb_hardware_text(const sb_results *results, int file, bool gpu) {
    const char *name = gpu ? sb_context_of(results, file)->gpu : sb_context_of(results, file)->cpu;
    return sb_clip(*name ? name : gpu ? "an unnamed GPU" : "an unnamed CPU", 52);
}
