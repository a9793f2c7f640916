// results.csv: every point on a row of its own.
#include "bench/plot/entries.h"
#include "bench/plot/plot.h"
#include "bench/results/format.h"

static const char *const point_keys[] = {
    "name",      "variant",     "workload",     "seq_len",    "n_permutations",
    "threads",   "samples",     "tile",         "jobs",       "device",
    "peer",      "status",      "reason",       "max_error",  "blocks",
    "registers", "spill_bytes", "shared_bytes", "occupancy",  "achieved_occupancy",
    "limiter",   "sm_fill",     "flop_per_s",   "peak_share", "dense_equivalent",
    NULL};
static const char *const flag_keys[] = {"flags", NULL};
static const char *const context_keys[] = {"cpu", "gpu", "arch", "nvcc", "commit", NULL};

// With no object, writes the keys.
static void write_fields(FILE *stream, const sb_layout *layout, const void *object,
                         const char *const *keys) {
    for (; *keys; keys++) {
        fputc(',', stream);
        fputs(sb_escaped(SB_CSV,
                         object ? sb_field_text(sb_field_named(layout, *keys), object) : *keys),
              stream);
    }
}

static void write_number(FILE *stream, double value) {
    fputc(',', stream);
    if (!isnan(value))
        fprintf(stream, value == floor(value) && fabs(value) < 1e15 ? "%.0f" : "%.9g", value);
}

static void write_text(FILE *stream, const char *text) {
    fputc(',', stream);
    fputs(sb_escaped(SB_CSV, text), stream);
}

static void write_tuning_and_cost(FILE *stream, const sb_result *point) {
    const char *defines = "";
    SB_EACH (define, point->defines)
        sb_join(&defines, " ", "%s=%s", define->name, define->value);
    write_text(stream, defines);
    write_number(stream, point->loose_tolerance);
    const sb_cost_figures *cost = point->cost ? &point->cost->figures : NULL;
    write_number(stream, cost ? cost->estimated_us : NAN);
    write_text(stream, cost ? sb_bound_names[cost->bound] : "");
    write_number(stream, sb_measured_over_estimated(point));
    write_text(stream, cost ? sb_basis_names[cost->basis] : "");
    for (int c = 0; c < SB_COUNTS; c++)
        write_number(stream, cost ? (double)cost->counts[c] : NAN);
}

void sb_write_csv(FILE *stream, const sb_results *results) {
    fputs("file", stream);
    write_fields(stream, NULL, NULL, point_keys);
    fputs(",repetitions,median_us,q1_us,q3_us,speedup,flags", stream);
    write_fields(stream, NULL, NULL, context_keys);
    fputs(",defines,loose_tolerance,estimated_us,bound,measured_over_estimated,basis", stream);
    for (int c = 0; c < SB_COUNTS; c++)
        write_text(stream, sb_count_names[c]);
    fputc('\n', stream);
    for (const sb_result *point = results->points.begin; point < results->points.end; point++) {
        fputs(sb_escaped(SB_CSV, results->files[point->file].path), stream);
        write_fields(stream, &sb_point_layout, point, point_keys);
        const double figures[] = {point->repetitions, point->median, point->low, point->high,
                                  point->speedup};
        for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
            write_number(stream, figures[i]);
        write_fields(stream, &sb_point_layout, point, flag_keys);
        write_fields(stream, &sb_context_layout, sb_context_of(results, point->file), context_keys);
        write_tuning_and_cost(stream, point);
        fputc('\n', stream);
    }
}
