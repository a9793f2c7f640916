// Work counts as a table of bars: the PTX's, or the emulator's in a file that has no costs.
#include "bench/cost/words.h"
#include "bench/figures/gnuplot.h"
#include "bench/plot/entries.h"
#include "bench/plot/plot.h"

enum { ROW_HEIGHT = 22, HEAD_HEIGHT = 40 };

// Returns the row's number.
static int add_row(sb_figure *figure, const char *label, bool heading) {
    figure->height += ROW_HEIGHT;
    sb_put(figure, "rows.label", label);
    return sb_put(figure, "rows.heading", heading);
}

// `share` and `ideal_share` are of the column's width.
static void add_bar(sb_figure *figure, const sb_result *point, int row, int column, double share,
                    double ideal_share, const char *text) {
    sb_put_style(figure, "bars", point);
    sb_put(figure, "bars.row", row);
    sb_put(figure, "bars.column", column + 1);
    sb_put(figure, "bars.share", share > 0 ? share : 0);
    sb_put(figure, "bars.ideal", ideal_share > 0 ? ideal_share : 0);
    sb_put(figure, "bars.text", text);
}

static const struct {
    const char *heading;
    sb_count count, ideal;
} columns[] = {
    {"instructions", SB_COUNT_INSTRUCTIONS, SB_COUNT_INSTRUCTIONS},
    {"shared passes", SB_COUNT_SHARED_PASSES, SB_COUNT_IDEAL_SHARED_PASSES},
    {"global sectors", SB_COUNT_GLOBAL_SECTORS, SB_COUNT_IDEAL_GLOBAL_SECTORS},
    {"barriers", SB_COUNT_BARRIERS, SB_COUNT_BARRIERS},
    {"atomics", SB_COUNT_ATOMICS, SB_COUNT_ATOMICS},
};
enum { COLUMNS = sizeof columns / sizeof *columns };

static void add_costs(sb_figure *figure, const sb_results *results, sb_span shape) {
    add_row(figure, sb_shape_text(shape.begin, SB_BY_SHAPE, SB_AXES), true);
    const sb_entries entries = sb_entries_of(shape, sb_estimated_time);
    double most[COLUMNS] = {0};
    SB_EACH (entry, entries)
        for (int i = 0; i < COLUMNS; i++)
            most[i] = fmax(most[i], (double)(*entry)->cost->figures.counts[columns[i].count]);
    SB_EACH (entry, entries) {
        const sb_cost_figures *figures = &(*entry)->cost->figures;
        const char *mark = figures->basis == SB_BASIS_EXACT ? "" : "≈";
        const int row = add_row(figure, sb_entry_label(results, *entry), false);
        sb_figure_credit(figure, results, *entry, SB_COUNTED_IN_PTX);
        for (int i = 0; i < COLUMNS; i++) {
            const double count = (double)figures->counts[columns[i].count];
            const double ideal = (double)figures->counts[columns[i].ideal];
            const char *text = sb_format("%s%s", count > 0 ? mark : "", sb_count_text(count));
            if (columns[i].ideal != columns[i].count && ideal > 0)
                sb_append(&text, " (%.2f×)", count / ideal);
            add_bar(figure, *entry, row, i, count / most[i], ideal / most[i], text);
        }
    }
}

static void fill_from_costs(sb_figure *figure, const sb_results *results) {
    for (int i = 0; i < COLUMNS; i++)
        sb_put(figure, "counters", columns[i].heading);
    sb_span shapes[SB_MAX_FEATURED];
    const int count = sb_leading_shapes(results, sb_estimated_time, shapes);
    for (int i = 0; i < count; i++)
        add_costs(figure, results, shapes[i]);
    sb_figure_note(figure,
                   "A factor is the count over its ideal, with no bank conflict or no unused byte "
                   "in a sector; the excess is the dark end of the bar. ≈ marks counts that are "
                   "scaled from a sample of blocks, or from smaller shapes.");
}

static void add_emulated(sb_figure *figure, const sb_results *results, sb_span launch) {
    add_row(figure, sb_shape_text(launch.begin, SB_BY_LAUNCH, SB_AXES), true);
    double most[SB_COUNTERS] = {0};
    for (const sb_result *point = launch.begin; point < launch.end; point++)
        for (int i = 0; i < SB_COUNTERS; i++)
            most[i] = fmax(most[i], point->counters[i]);
    for (const sb_result *point = launch.begin; point < launch.end; point++) {
        const char *label =
            sb_format("%s%s", sb_file_tag(results, point->file), sb_clip(point->variant, 20));
        const int row = add_row(figure, label, false);
        sb_figure_credit(figure, results, point, SB_COUNTED);
        for (int i = 0; i < SB_COUNTERS; i++) {
            const double count = point->counters[i],
                         share = i == SB_CONFLICTS ? 0 : count / most[i];
            add_bar(figure, point, row, i, share, share,
                    isnan(count) ? "not counted" : sb_number_text(count));
        }
    }
}

static void fill_from_emulator(sb_figure *figure, const sb_results *results) {
    for (int i = 0; i < SB_COUNTERS; i++)
        sb_put(figure, "counters", sb_counter_names[i]);
    for (sb_span launch = {0}; sb_next_group(results->work_counts, SB_BY_LAUNCH, &launch);)
        add_emulated(figure, results, launch);
    sb_figure_note(figure, "Bank conflicts have no bar, since the emulator has no ideal to set "
                           "them against.");
}

void sb_draw_work_counts(const sb_results *results, sb_gallery *gallery) {
    sb_figure figure = {.title = "Work counts for one launch", .height = HEAD_HEIGHT};
    sb_figure_note(&figure, "Each bar is a share of the largest count in its column and shape.");
    if (sb_any_has(results->points, sb_estimated_time)) {
        fill_from_costs(&figure, results);
    } else if (results->work_counts.begin < results->work_counts.end) {
        fill_from_emulator(&figure, results);
    } else {
        sb_add_line(&gallery->left_out,
                    "Work counts: needs a sweep with a GPU variant, and without --no-work-counts.");
        return;
    }
    sb_gallery_draw(gallery, "work-counts", "", &figure, sb_script_counts);
}
