// The before-and-after figures of a comparison.
#include "bench/compare/compare.h"
#include "bench/figures/gnuplot.h"
#include "bench/figures/rows.h"

enum { MAX_ROWS = 24 };

static const char *label_of(const sb_result *point) {
    const char *label =
        sb_format("%s %s L%d P%d N%d", sb_clip(point->variant, 16), sb_clip(point->workload, 10),
                  point->axes[SB_SEQ_LEN], point->axes[SB_PERMUTATIONS], point->axes[SB_SAMPLES]);
    if (point->axes[SB_THREADS])
        sb_append(&label, " T%d", point->axes[SB_THREADS]);
    return *sb_tuning_text(point) ? sb_format("%s %s", label, sb_clip(sb_tuning_text(point), 24))
                                  : label;
}

static void credit(sb_figure *figure, const sb_comparison *comparison, const sb_change *change) {
    const sb_source source = change->subject == SB_OF_TIME    ? SB_MEASURED
                             : change->subject == SB_OF_COUNT ? SB_COUNTED
                                                              : SB_CALCULATED;
    sb_figure_credit_as(figure, "Before: ", comparison->old, change->old, source);
    sb_figure_credit_as(figure, "Now: ", comparison->new, change->new, source);
}

static void add_change(sb_rows *rows, const sb_change *change) {
    const bool timed = change->subject == SB_OF_TIME;
    const char *remark =
        sb_format("%s%s%s → %s", timed ? "" : change->figure, timed ? "" : " ",
                  sb_change_side_text(change, false), sb_change_side_text(change, true));
    sb_rows_add(rows, label_of(change->new), remark);
    if (timed) {
        const double percent = 100 / change->before;
        sb_rows_mark(rows, NULL, 100, change->old->low * percent, change->old->high * percent,
                     -0.17);
        sb_rows_mark(rows, change->new, change->after * percent, change->new->low *percent,
                     change->new->high *percent, 0.17);
    } else if (change->before == change->after || (change->before > 0 && change->after > 0)) {
        sb_rows_mark(rows, NULL, 100, NAN, NAN, -0.17);
        sb_rows_mark(rows, change->new,
                     change->before > 0 ? 100 * change->after / change->before : 100, NAN, NAN,
                     0.17);
    }
}

static void draw(const sb_comparison *comparison, sb_gallery *gallery, bool timings) {
    const char *title = timings ? "Timings before and after" : "Exact figures before and after";
    sb_rows rows = sb_rows_new(title);
    int count = 0;
    sb_verdict heading = SB_VERDICTS;
    SB_EACH (change, comparison->changes) {
        if (isnan(change->after) || (change->subject == SB_OF_TIME) != timings ||
            ++count > MAX_ROWS)
            continue;
        if (change->verdict != heading)
            sb_rows_heading(&rows, sb_verdict_names[heading = change->verdict]);
        add_change(&rows, change);
        credit(&rows.figure, comparison, change);
    }
    if (!count) {
        sb_add_line(&gallery->left_out, "%s: left out, as the files have none in common.", title);
        return;
    }
    if (count > MAX_ROWS)
        sb_figure_note(&rows.figure, "The first %d of %d, worst first.", MAX_ROWS, count);
    sb_figure_note(&rows.figure, "Grey circles are the old values, and lines the threshold. %s",
                   !timings           ? "A change from or to 0 has no mark."
                   : comparison->runs ? "Bars span the middle half of the runs."
                                      : "Bars span the middle half of the repetitions.");
    sb_figure_note(&rows.figure, "L is seq_len, P n_permutations, N samples and T threads.");
    sb_rows_guide(&rows, 100 * (1 + comparison->threshold));
    if (!timings && comparison->threshold < 1)
        sb_rows_guide(&rows, 100 * (1 - comparison->threshold));
    sb_gallery_draw(gallery, timings ? "timings" : "exact", "",
                    sb_rows_finish(&rows,
                                   timings ? "time (% of the old median)" : "% of the old value",
                                   SB_LOG),
                    sb_script_rows);
}

void sb_draw_changes(const sb_comparison *comparison, sb_gallery *gallery) {
    draw(comparison, gallery, true);
    draw(comparison, gallery, false);
}
