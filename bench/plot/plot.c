// `shapbench plot`
#include "bench/plot/plot.h"

#include "bench/common/flags.h"
#include "bench/plot/entries.h"

// What a reader must know before any finding. Marks a busy machine's timings as doubtful.
static sb_lines find_warnings(const sb_results *results) {
    sb_lines warnings = {0};
    for (int file = 0; file < results->n_files; file++) {
        const char *tag = sb_file_tag(results, file), *busy = sb_find_busy(results->points, file);
        if (*busy)
            sb_add_line(&warnings, "%s%s", tag, busy);
        if (*sb_context_of(results, file)->gpu_fallback)
            sb_add_line(&warnings, "%sThe machine's GPU was not used: %s", tag,
                        sb_context_of(results, file)->gpu_fallback);
        sb_find_failures(&warnings, results, file);
    }
    return warnings;
}

static void print_lines(const char *prefix, sb_lines lines) {
    SB_EACH (line, lines) {
        fputs(prefix, stdout);
        fputs(sb_escaped(SB_TERMINAL, *line), stdout);
        putchar('\n');
    }
}

static bool write_files(const sb_results *results, const sb_report_text *text,
                        const sb_gallery *gallery, sb_error *error) {
    sb_output output;
    if (!sb_gallery_output(gallery, "results.csv", &output, error))
        return false;
    sb_write_csv(output.stream, results);
    if (!sb_output_commit(&output, error) ||
        !sb_gallery_output(gallery, "index.html", &output, error))
        return false;
    sb_write_page(output.stream, results, text, gallery);
    return sb_output_commit(&output, error);
}

static void draw_times(const sb_results *results, sb_gallery *gallery, sb_source source) {
    sb_draw_rankings(results, gallery, source);
    sb_draw_tuning(results, gallery, source);
    sb_draw_errors(results, gallery, source);
    sb_draw_curves(results, gallery, source);
    sb_draw_launches(results, gallery, source);
    sb_draw_rooflines(results, gallery, source);
}

// Estimates lead only where they are all that there is to say of the GPU.
static void draw_figures(const sb_results *results, sb_gallery *gallery) {
    const bool gpu_timed = sb_any_has(results->points, sb_gpu_time);
    if (!gpu_timed) {
        sb_add_line(&gallery->left_out,
                    "Speed-ups, and measured over estimated time: need GPU timings.");
        draw_times(results, gallery, SB_ESTIMATED);
    }
    draw_times(results, gallery, SB_MEASURED);
    sb_draw_winners(results, gallery);
    sb_draw_convergence(results, gallery);
    if (gpu_timed)
        draw_times(results, gallery, SB_ESTIMATED);
    sb_draw_work_counts(results, gallery);
    if (!sb_any_has(results->points, sb_estimated_time)) // whose ranking gives the SMs filled
        sb_draw_rankings(results, gallery, SB_CALCULATED);
    sb_draw_curves(results, gallery, SB_CALCULATED);
}

static sb_report_text find_text(const sb_results *results) {
    sb_report_text text = {.warnings = find_warnings(results)};
    text.advice = sb_advise(results);
    text.findings = sb_hold(results->n_files, sizeof *text.findings);
    for (int file = 0; file < results->n_files; file++) {
        sb_find_in_statuses(&text.findings[file], results, file);
        sb_find_in_timings(&text.findings[file], results, file);
        sb_find_in_estimates(&text.findings[file], results, file);
        sb_find_in_exact_figures(&text.findings[file], results, file);
    }
    return text;
}

static void print_advice(const sb_advice *advice) {
    sb_lines rows = {0};
    SB_EACH (row, advice->rows)
        if (row->winner)
            sb_add_line(&rows, "%s, %s: %s, %s %s; %s.", row->device, row->shape, row->use,
                        row->estimated ? "estimated" : "measured", row->time, row->why);
    puts("\nWhich kernel should I use?");
    print_lines("", advice->sentences);
    print_lines("  ", rows);
}

static bool report(const sb_results *results, const char *folder, sb_error *error) {
    sb_gallery gallery;
    if (!sb_gallery_open(&gallery, folder, ".plot-figures", error))
        return false;
    const sb_report_text text = find_text(results);
    draw_figures(results, &gallery);
    bool ok = write_files(results, &text, &gallery, error);
    if (ok) {
        print_lines("", text.warnings);
        for (int file = 0; file < results->n_files; file++)
            print_lines(sb_file_tag(results, file), text.findings[file]);
        putchar('\n');
        print_lines("Left out. ", gallery.left_out);
        print_advice(&text.advice);
        const int count = gallery.pictures.count;
        printf("\nWrote %s/index.html, results.csv and %s.\n", folder, sb_plural(count, "figure"));
    }
    if (ok && gallery.failed)
        ok = sb_fail(error, SB_BAD_INPUT, "figures are missing: %s", gallery.error.message);
    sb_gallery_close(&gallery);
    return ok;
}

static int plot_main(void) {
    const char *out = "plots/latest";
    sb_add_flag(
        (sb_flag){"out", "DIR", "Where to write (default plots/latest)", sb_read_text, .to = &out});
    const sb_lines paths = sb_parse_flags();
    if (!paths.count)
        sb_misuse("give a results file, or a folder of shards");
    sb_results results;
    sb_error error;
    const bool ok = sb_results_load(&results, paths.items, paths.count, &error) &&
                    report(&results, out, &error);
    return ok ? SB_EXIT_OK : sb_report(&error);
}

const sb_command sb_command_plot = {
    "plot", "Figures and a report", plot_main,
    "Writes figures, results.csv and index.html, and prints the findings. A FILE is a "
    "results file or a folder of shards; several overlay as several machines.\v"
    "Example:\n  shapbench plot results/latest.json --out plots/latest",
    "FILE..."};
