// A comparison as a table for the terminal, and as Markdown.
#include "bench/compare/compare.h"

enum { TERMINAL_REGRESSIONS = 20, TERMINAL_OTHERS = 8, MARKDOWN_ROWS = 200 };

const char *sb_change_side_text(const sb_change *change, bool after) {
    const sb_result *point = after ? change->new : change->old;
    const double value = after ? change->after : change->before;
    if (change->subject == SB_OF_STATUS && !point)
        return sb_clip(after ? "missing" : "absent", 16);
    if (change->subject == SB_OF_STATUS)
        return sb_clip(point->counted ? "counted" : sb_status_names[point->status], 16);
    if (isnan(value))
        return sb_clip("none", 16);
    if (change->subject == SB_OF_TIME)
        return sb_time_text(value);
    return change->is_share ? sb_percent_text(value) : sb_number_text(value);
}

static const char *relative_text(const sb_change *change) {
    const double percent = 100 * (change->after / change->before - 1);
    return isfinite(percent) ? sb_format(fabs(percent) < 1e5 ? "%+.1f%%" : "%+.1e%%", percent) : "";
}

static void write_point(FILE *stream, sb_syntax syntax, const sb_change *change) {
    fputs(sb_escaped(syntax, (change->new ? change->new : change->old)->name), stream);
    if (change->new && !isnan(change->new->loose_tolerance))
        fprintf(stream, " (tolerance %g)", change->new->loose_tolerance);
    if (!*change->why)
        return;
    fputs(" (", stream);
    fputs(sb_escaped(syntax, sb_clip(change->why, 60)), stream);
    fputc(')', stream);
}

static void write_row(FILE *stream, sb_syntax syntax, const sb_change *change) {
    const char *before = sb_change_side_text(change, false);
    const char *after = sb_change_side_text(change, true);
    const char *verdict = sb_verdict_names[change->verdict];
    if (syntax == SB_MARKDOWN)
        fprintf(stream, "| %s | %s | %s | %s | %s | ", verdict, change->figure, before, after,
                relative_text(change));
    else
        fprintf(stream, "%-12s  %-14s %*s%s %*s%s %8s  ", verdict, change->figure,
                12 - sb_characters(before), "", before, 12 - sb_characters(after), "", after,
                relative_text(change));
    write_point(stream, syntax, change);
    fputs(syntax == SB_MARKDOWN ? " |\n" : "\n", stream);
}

static void write_table(FILE *stream, sb_syntax syntax, const sb_comparison *comparison) {
    if (comparison->tally[SB_UNCHANGED] == comparison->changes.count)
        return;
    const bool markdown = syntax == SB_MARKDOWN;
    if (markdown)
        fputs("| Verdict | Figure | Old | New | Change | Point |\n|---|---|--:|--:|--:|---|\n",
              stream);
    else
        fprintf(stream, "%-12s  %-14s %12s %12s %8s  point\n", "verdict", "figure", "old", "new",
                "change");
    const sb_change *group = comparison->changes.items;
    for (sb_verdict verdict = 0; verdict < SB_UNCHANGED; group += comparison->tally[verdict++]) {
        const int count = comparison->tally[verdict];
        const int most = markdown                  ? MARKDOWN_ROWS
                         : verdict == SB_REGRESSED ? TERMINAL_REGRESSIONS
                                                   : TERMINAL_OTHERS;
        for (int i = 0; i < count && i < most; i++)
            write_row(stream, syntax, &group[i]);
        if (count > most)
            fprintf(stream, markdown ? "| %s | and %d more | | | | |\n" : "%-12s  and %d more\n",
                    sb_verdict_names[verdict], count - most);
    }
    fputc('\n', stream);
}

static void write_notes(FILE *stream, sb_syntax syntax, sb_lines notes) {
    SB_EACH (note, notes) {
        fputs(syntax == SB_MARKDOWN ? "- " : "", stream);
        fputs(sb_escaped(syntax, *note), stream);
        fputc('\n', stream);
    }
}

static void write_outcome(FILE *stream, const sb_comparison *comparison) {
    const int regressions = comparison->tally[SB_REGRESSED];
    if (regressions)
        fprintf(stream, "FAIL: %s", sb_plural(regressions, "regression"));
    else
        fputs("PASS: no regression", stream);
    fprintf(stream, " at a threshold of %g%%, over %s in common", 100 * comparison->threshold,
            sb_plural(comparison->common_points, "point"));
    const char *separator = "; figures:";
    for (sb_verdict verdict = SB_INCONCLUSIVE; verdict < SB_VERDICTS; verdict++) {
        if (!comparison->tally[verdict])
            continue;
        fprintf(stream, "%s %d %s", separator, comparison->tally[verdict],
                sb_verdict_names[verdict]);
        separator = ",";
    }
    fputs(".\n", stream);
}

void sb_print_verdicts(FILE *stream, const sb_comparison *comparison) {
    write_table(stream, SB_TERMINAL, comparison);
    write_notes(stream, SB_TERMINAL, comparison->notes);
    write_outcome(stream, comparison);
}

static const char *source_text(const char *side, const char *path, const sb_results *results) {
    const sb_context *context = sb_context_of(results, 0);
    const char *const facts[][2] = {{"commit", context->commit},
                                    {"gpu", context->gpu},
                                    {"cpu", context->cpu},
                                    {"date", context->date}};
    const char *line = sb_format("%s: %s", side, path);
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        if (*facts[i][1])
            sb_append(&line, "; %s %s", facts[i][0], facts[i][1]);
    return line;
}

void sb_write_summary(FILE *stream, const sb_comparison *comparison, const sb_gallery *gallery) {
    fputs("## shapbench compare\n\n", stream);
    write_outcome(stream, comparison);
    fputc('\n', stream);
    const char *sides[] = {source_text("Old", comparison->old_path, comparison->old),
                           source_text("New", comparison->new_path, comparison->new)};
    sb_lines figures = {0};
    if (gallery->failed)
        sb_add_line(&figures, "Figures are missing: %s.", gallery->error.message);
    SB_EACH (picture, gallery->pictures)
        sb_add_line(&figures, "%s: %s.png, beside this file.", picture->title, picture->name);
    write_notes(stream, SB_MARKDOWN, (sb_lines){sides, 2});
    write_notes(stream, SB_MARKDOWN, comparison->notes);
    write_notes(stream, SB_MARKDOWN, gallery->left_out);
    write_notes(stream, SB_MARKDOWN, figures);
    fputc('\n', stream);
    write_table(stream, SB_MARKDOWN, comparison);
}
