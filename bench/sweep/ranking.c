#include "bench/sweep/ranking.h"

#include <stdlib.h>

#include "bench/common/flags.h"
#include "bench/results/selection.h"

typedef struct {
    const sb_result *row;
    // Timings rank before estimates. Among the rest the table's order holds, with the default block
    // size first.
    double keys[3];
} entry;

static int faster_first(const void *first, const void *second) {
    const entry *a = first, *b = second;
    int k = 0;
    while (k < 2 && a->keys[k] == b->keys[k])
        k++;
    return (a->keys[k] > b->keys[k]) - (a->keys[k] < b->keys[k]);
}

// Of a point that no GPU timed. Infinite if there is none.
static double estimate(const sb_result *row) {
    return row->status == SB_STATUS_UNTIMED && row->cost ? row->cost->figures.estimated_us
                                                         : INFINITY;
}

static void print_line(FILE *stream, const char *text) {
    fputs(sb_escaped(SB_TERMINAL, text), stream);
    fputc('\n', stream);
}

static const char *error_text(const sb_result *row) {
    return isnan(row->loose_tolerance + row->max_error) ? ""
                                                        : sb_format(", error %.2g", row->max_error);
}

static void print_cell(FILE *stream, int width, int decimals, double value, const char *unit) {
    if (isfinite(value))
        fprintf(stream, " %*.*f%s", width - (int)strlen(unit), decimals, value, unit);
    else
        fprintf(stream, " %*s", width, "-");
}

static void print_row(FILE *stream, const sb_result *row) {
    fprintf(stream, "  %-17s", row->variant);
    print_cell(stream, 7, 0, row->axes[SB_THREADS] ? row->axes[SB_THREADS] : NAN, "");
    const bool short_time = row->median < 1000;
    print_cell(stream, 11, short_time ? 1 : 2, row->median / (short_time ? 1 : 1000),
               short_time ? " us" : " ms");
    print_cell(stream, 6, 1, 100 * row->noise, "%");
    print_cell(stream, 8, 1, 1e-9 * row->flop_per_s, "");
    print_cell(stream, 7, 0, 100 * row->peak_share, "%");
    print_cell(stream, 6, 0, row->takes.blocks, "");
    print_cell(stream, 9, 0, 100 * row->takes.occupancy, "%");
    const char *status = sb_status_names[row->status];
    if (isfinite(estimate(row)))
        sb_append(&status, ", estimated %s", sb_time_text(estimate(row)));
    if (*sb_tuning_text(row))
        sb_append(&status, ", %s%s", sb_tuning_text(row), error_text(row));
    if (row->dense_equivalent && row->repetitions)
        sb_append(&status, ", dense-equivalent rate");
    for (int bit = 0; row->repetitions && bit < SB_POINT_FLAGS; bit++)
        if (row->flags >> bit & 1)
            sb_append(&status, ", %s", sb_flag_names[bit]);
    if (*row->reason)
        sb_append(&status, ": %.*s", (int)strcspn(row->reason, "\n"), row->reason);
    print_line(stream, sb_format("  %s", status));
}

static void print_shape(FILE *stream, const char *title, sb_span rows, bool brief) {
    const int count = (int)(rows.end - rows.begin);
    bool doubtful[2] = {0}; // on the CPU and on the GPU
    for (const sb_result *row = rows.begin; row < rows.end; row++)
        doubtful[row->gpu] |= row->doubtful;
    entry *entries = sb_hold(count, sizeof *entries);
    for (int p = 0; p < count; p++) {
        const sb_result *row = &rows.begin[p];
        const bool later = brief && row->axes[SB_THREADS] != SB_DEFAULT_THREADS;
        entries[p] = (entry){row,
                             {row->repetitions && !doubtful[row->gpu] ? row->median : INFINITY,
                              estimate(row), p + (later ? count : 0)}};
    }
    qsort(entries, count, sizeof *entries, faster_first);

    fprintf(stream, "%s%s\n  %-17s %7s %11s %6s %8s %7s %6s %9s  %s\n", title,
            doubtful[0] || doubtful[1] ? " (noisy timings are not ranked)" : "", "variant",
            "threads", "median", "noise", "GFLOP/s", "of peak", "blocks", "occupancy", "status");
    sb_lines shown = {0};
    for (int i = 0, variants = 0; i < count; i++, variants = shown.count)
        if (!brief || sb_index_of(&shown, entries[i].row->variant) == variants ||
            entries[i].row->status == SB_STATUS_UNBUILT)
            print_row(stream, entries[i].row);
    fputc('\n', stream);
}

static void print_account(FILE *stream, const sb_results_file *file, sb_span rows) {
    const sb_context *context = &file->context;
    int counts[SB_STATUSES] = {0}, on_gpu = 0, on_ptx = 0, costed = 0, n;
    for (const sb_result *row = rows.begin; row < rows.end; row++) {
        counts[row->status]++;
        on_gpu += row->status == SB_STATUS_OK && row->gpu;
        on_ptx += row->status == SB_STATUS_UNTIMED && *row->checked;
        costed += row->cost != NULL;
    }
    if (on_gpu)
        fprintf(stream, "Timed on %s, with a %s cache: %s.\n", context->gpu,
                sb_cache_names[context->cache], sb_plural(on_gpu, "checked point"));
    if ((n = counts[SB_STATUS_OK] - on_gpu))
        fprintf(stream, "Timed on the CPU (%s, %s, --jobs %d): %s.\n", context->cpu, context->isa,
                context->jobs, sb_plural(n, "checked point"));
    if ((n = counts[SB_STATUS_UNTIMED] - on_ptx))
        fprintf(stream, "Calculated for %s, and neither launched nor timed: %s.%s\n", context->arch,
                sb_plural(n, "GPU point"),
                *context->nvcc ? "" : " Registers and occupancy need a build with nvcc.");
    if (on_ptx)
        fprintf(stream,
                "Checked on the ptx device, on a part of each shape, and calculated for %s but not "
                "timed: %s from --kernel.\n",
                context->arch, sb_plural(on_ptx, "point"));
    if (costed)
        fprintf(stream,
                "Counted in the PTX, with a time that is an estimate and no measurement: %s.\n",
                sb_plural(costed, "GPU point"));
    if (file->work_counts.count)
        fprintf(stream, "Counted in the emulator: the work of the GPU variants on small shapes.\n");
    for (int status = SB_STATUS_MISFIT; status < SB_STATUSES; status++)
        if (counts[status])
            fprintf(stream, "Points with status %s: %d.\n", sb_status_names[status],
                    counts[status]);
}

void sb_ranking_print(FILE *stream, const sb_record *record, const sb_grid *grid, bool brief) {
    const sb_span all = sb_record_rows(record, grid, 0, grid->n_shapes);
    for (sb_result *row = all.begin; row < all.end; row++)
        sb_derive(row);
    const char *busy = sb_find_busy(all, 0);
    fprintf(stream, "%s%s", busy, *busy ? "\n\n" : "");
    for (int i = 0; i < grid->n_shapes; i++)
        if (grid->shapes[i].featured)
            print_shape(stream, sb_shape_title(&grid->shapes[i]),
                        sb_record_rows(record, grid, i, i + 1), brief);
    print_account(stream, &record->file, all);
}

static const char *measured_verdict(sb_span rows, const sb_result *best) {
    const char *text = sb_format("%s: %s, measured%s.", sb_launch_text(best),
                                 sb_time_text(best->median), error_text(best));
    for (const sb_result *row = rows.begin; row < rows.end; row++)
        if (row != best && !strcmp(row->variant, best->variant) && sb_within_noise(row, best))
            sb_append(&text, " %s is within its noise.", sb_launch_text(row));
    return text;
}

static const char *verdict(sb_span rows, const char *variant, const sb_context *context) {
    const sb_entrants builds = {.gpu = true, .variant = variant};
    if (sb_fastest(rows, builds))
        return sb_winner(rows, builds)
                   ? measured_verdict(rows, sb_winner(rows, builds))
                   : sb_format("none for %s, as the machine was busy.", variant);
    const sb_result *best = NULL;
    for (const sb_result *row = rows.begin; row < rows.end; row++)
        if (!strcmp(row->variant, variant) && estimate(row) < (best ? estimate(best) : INFINITY))
            best = row;
    if (!best)
        return sb_format("none for %s, which has neither a timing nor an estimate.", variant);
    return sb_format("%s: %s, estimated for %s and not measured%s.", sb_launch_text(best),
                     sb_time_text(estimate(best)), context->arch, error_text(best));
}

void sb_print_best_settings(FILE *stream, const sb_record *record, const sb_grid *grid) {
    for (int i = 0; i < grid->n_shapes; i++) {
        const sb_span rows = sb_record_rows(record, grid, i, i + 1);
        sb_lines kernels = {0};
        for (const sb_result *row = rows.begin; grid->shapes[i].featured && row < rows.end; row++)
            if (*row->kernel_hash)
                sb_index_of(&kernels, row->variant);
        SB_EACH (kernel, kernels)
            print_line(stream,
                       sb_format("Best settings at %s: %s", sb_shape_title(&grid->shapes[i]),
                                 verdict(rows, *kernel, &record->file.context)));
    }
}
