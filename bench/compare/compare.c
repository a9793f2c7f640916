// `shapbench compare`
#include "bench/compare/compare.h"

#include "bench/common/flags.h"
#include "bench/results/results_file.h"

static bool load_side(sb_results *results, const char *const *path, bool runs, sb_error *error) {
    sb_lines paths = {0};
    return !runs ? sb_results_load(results, path, 1, error)
                 : sb_results_list(*path, &paths, error) &&
                       sb_results_load(results, paths.items, paths.count, error) &&
                       sb_fold_runs(results, error);
}

// The verdict does not depend on the figures, so their failure is only a warning.
static bool write_folder(const sb_comparison *comparison, const char *folder, sb_error *error) {
    sb_gallery gallery;
    if (!sb_gallery_open(&gallery, folder, ".compare-figures", error))
        return false;
    sb_draw_changes(comparison, &gallery);
    if (gallery.failed)
        sb_warn("figures are missing: %s", gallery.error.message);
    sb_output output;
    bool ok = sb_gallery_output(&gallery, "summary.md", &output, error);
    if (ok) {
        sb_write_summary(output.stream, comparison, &gallery);
        ok = sb_output_commit(&output, error);
    }
    sb_gallery_close(&gallery);
    return ok;
}

static int compare_main(void) {
    static const char *const timings[] = {"show", "judge", NULL};
    sb_results old, new;
    sb_comparison *comparison = &(sb_comparison){&old, &new, .judge_timings = true};
    double percent = 5;
    const char *out = NULL;
    const sb_flag flags[] = {
        {"threshold", "PERCENT", "The largest change that passes (default 5)", sb_read_real,
         &percent, .range = {0, 1e6}},
        {"out", "DIR", "Also write summary.md and figures there", sb_read_text, .to = &out},
        {"timings", "judge|show",
         "With show, timings are listed and plotted but never fail: for shared machines",
         sb_read_choice, &comparison->judge_timings, .choices = timings},
        {"runs", NULL, "OLD and NEW are folders of repeated runs, as bench/ab makes them",
         sb_read_on, .to = &comparison->runs},
    };
    sb_add_flags(flags);
    const sb_lines paths = sb_parse_flags();
    if (paths.count != 2)
        sb_misuse("give two results files, OLD and NEW");
    comparison->old_path = paths.items[0];
    comparison->new_path = paths.items[1];
    comparison->threshold = percent / 100;

    sb_error error;
    bool ok = load_side(&old, &comparison->old_path, comparison->runs, &error) &&
              load_side(&new, &comparison->new_path, comparison->runs, &error) &&
              sb_compare(comparison, &error);
    if (ok)
        sb_print_verdicts(stdout, comparison);
    ok = ok && (!out || write_folder(comparison, out, &error));
    return !ok ? sb_report(&error) : comparison->tally[SB_REGRESSED] ? SB_EXIT_FAILED : SB_EXIT_OK;
}

const sb_command sb_command_compare = {
    "compare", "The regression gate", compare_main,
    "Compares two results files, or folders of shards, and exits 1 on a regression in a "
    "timing, an exact figure or a status.\v"
    "Example:\n  shapbench compare results/exact.json results/latest.json --out compared",
    "OLD NEW"};
