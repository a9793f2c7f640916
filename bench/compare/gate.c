// Pairs the points of two files, and judges their statuses and exact figures.
#include <stdlib.h>

#include "bench/compare/compare.h"
#include "bench/results/format.h"
#include "bench/results/results_file.h"
#include "bench/results/selection.h"
#include "host/model/workload.h"
#include "host/verify/expected.h"

const char *const sb_verdict_names[SB_VERDICTS] = {
    "REGRESSION", "inconclusive", "noted", "improved", "new", "not judged", "unchanged"};

// Counts that stand on a sample of blocks move a little when the sample does.
static const double sampling_slack = 0.02;

typedef struct {
    const char *name;
    double before, after;
    bool from_compiler; // comparable only under one nvcc and architecture
    bool is_share;
    sb_verdict if_worse;
    sb_count count;
    double slack; // the least threshold
} exact_figure;

typedef struct {
    sb_comparison *comparison;
    bool same_compiler, same_model;
    int compiler_skips, absent_figures, model_skips, loosened;
} gate;

double sb_worsening(const sb_change *change) {
    if (change->before == change->after)
        return 1;
    return change->is_share ? change->before / change->after : change->after / change->before;
}

static sb_change *add_change(gate *judge, const sb_result *old, const sb_result *new,
                             sb_subject subject, const char *figure, sb_verdict verdict) {
    sb_change *change = SB_PUSH(judge->comparison->changes);
    *change = (sb_change){old, new, subject, figure, NAN, NAN, .verdict = verdict, .why = ""};
    return change;
}

static void judge_exact(gate *judge, const sb_result *old, const sb_result *new, sb_subject subject,
                        exact_figure figure) {
    const double before = figure.before, after = figure.after;
    if (isnan(before))
        return;
    if (figure.from_compiler && !judge->same_compiler) {
        judge->compiler_skips++;
        return;
    }
    if (isnan(after)) {
        judge->absent_figures++;
        return;
    }
    // The slack keeps a change of exactly the threshold from passing it by rounding.
    const double allowed = before * (fmax(judge->comparison->threshold, figure.slack) + 1e-12);
    const double loss = figure.is_share ? before - after : after - before;
    const sb_verdict verdict = loss > allowed    ? figure.if_worse
                               : -loss > allowed ? SB_IMPROVED
                                                 : SB_UNCHANGED;
    sb_change *change = add_change(judge, old, new, subject, figure.name, verdict);
    change->before = before;
    change->after = after;
    change->is_share = figure.is_share;
    change->count = figure.count;
}

// More registers do harm only through spills or occupancy, which are judged themselves.
static void judge_footprint(gate *judge, const sb_result *old, const sb_result *new) {
    const sb_footprint *a = &old->takes, *b = &new->takes;
    const exact_figure figures[] = {
        {"shared bytes", a->shared_bytes, b->shared_bytes, false, false, .if_worse = SB_REGRESSED},
        {"spill bytes", a->spill_bytes, b->spill_bytes, true, false, .if_worse = SB_REGRESSED},
        {"occupancy", a->occupancy, b->occupancy, true, true, .if_worse = SB_REGRESSED},
        {"registers", a->registers, b->registers, true, false, .if_worse = SB_NOTED},
    };
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        judge_exact(judge, old, new, SB_OF_CALCULATION, figures[i]);
}

// An estimate follows from the counts, and from a model that may change, so it never fails.
static void judge_cost(gate *judge, const sb_result *old, const sb_result *new) {
    static const char *const names[SB_WORK_COUNTS] = {"instructions",   "flop",     "shared passes",
                                                      "global sectors", "barriers", "atomics"};
    const sb_cost_figures *a = &old->cost->figures, *b = new->cost ? &new->cost->figures : NULL;
    const bool exact = a->basis == SB_BASIS_EXACT && b && b->basis == SB_BASIS_EXACT;
    for (int i = 0; i < SB_WORK_COUNTS; i++)
        judge_exact(judge, old, new, SB_OF_COST,
                    (exact_figure){names[i], (double)a->counts[i], b ? (double)b->counts[i] : NAN,
                                   true, false, SB_REGRESSED, i, exact ? 0 : sampling_slack});
    judge_exact(judge, old, new, SB_OF_COST,
                (exact_figure){"estimated us", a->estimated_us, b ? b->estimated_us : NAN, true,
                               .if_worse = SB_NOTED});
}

static bool is_planned(const sb_result *point) {
    return point->status != SB_STATUS_PENDING && point->status != SB_STATUS_MISFIT &&
           point->status != SB_STATUS_UNBUILT;
}

static sb_verdict status_verdict(const sb_result *old, const sb_result *new) {
    if (sb_failed(new))
        return sb_failed(old) ? SB_NOTED : SB_REGRESSED;
    if (new->status == old->status)
        return SB_UNCHANGED;
    if (old->status == SB_STATUS_OK || new->status == SB_STATUS_PENDING ||
        (is_planned(old) && !is_planned(new)))
        return SB_REGRESSED;
    return new->status == SB_STATUS_OK ||
                   (old->status != SB_STATUS_PENDING && !is_planned(old) && is_planned(new))
               ? SB_IMPROVED
               : SB_NOTED;
}

// A point is named after its model's folder, and two folders may share a name.
static bool has_other_model(const gate *judge, const sb_result *old, const sb_result *new) {
    sb_recipe seeded;
    sb_error not_seeded;
    return sb_source_difference(&sb_point_layout, old, new, SB_SAME_MODEL | SB_WHERE_BOTH_SAY)
               .field ||
           (!judge->same_model && !sb_recipe_named(new->workload, 1, 1, &seeded, &not_seeded));
}

static void judge_point(gate *judge, const sb_result *old, const sb_result *new) {
    judge->comparison->common_points++;
    if (has_other_model(judge, old, new) && !sb_failed(new) && new->status != SB_STATUS_PENDING) {
        add_change(judge, old, new, SB_OF_STATUS, "status", SB_NOT_JUDGED)->why = "another model";
        judge->model_skips++;
        return;
    }
    const sb_verdict verdict = status_verdict(old, new);
    if (verdict != SB_UNCHANGED)
        add_change(judge, old, new, SB_OF_STATUS, "status", verdict)->why = new->reason;
    if (old->repetitions && new->status == SB_STATUS_OK) {
        sb_change *change = add_change(judge, old, new, SB_OF_TIME, "time", SB_NOT_JUDGED);
        change->before = old->median;
        change->after = new->median;
        if (!new->repetitions) {
            change->verdict = SB_REGRESSED;
            change->why = "its timings are missing";
        }
    }
    if (is_planned(old) && is_planned(new))
        judge_footprint(judge, old, new);
    if (old->cost && is_planned(new) && !sb_failed(new))
        judge_cost(judge, old, new);
    if (new->loose_tolerance > (isnan(old->loose_tolerance) ? SB_TOLERANCE : old->loose_tolerance))
        judge->loosened++;
}

static void judge_counts(gate *judge, const sb_result *old, const sb_result *new) {
    for (int i = 0; i < SB_COUNTERS; i++)
        judge_exact(judge, old, new, SB_OF_COUNT,
                    (exact_figure){sb_counter_names[i], old->counters[i], new->counters[i],
                                   .if_worse = SB_REGRESSED});
}

// A launcher chooses its own block size, which is in its points' names and may change with an edit.
static const sb_result *renamed(const sb_result *old, sb_span new, sb_result_index olds,
                                const bool *taken) {
    if (!*old->kernel_hash)
        return NULL;
    for (const sb_result *now = new.begin; now < new.end; now++)
        if (!taken[now - new.begin] && sb_same_series(old, now) &&
            !strcmp(old->workload, now->workload) &&
            !memcmp(old->axes, now->axes, SB_THREADS * sizeof(int)) &&
            !sb_find_named(olds, now->name))
            return now;
    return NULL;
}

static void judge_rows(gate *judge, sb_span old, sb_span new, const char *figure,
                       void (*judge_pair)(gate *, const sb_result *, const sb_result *)) {
    const sb_result_index olds = sb_index_by_name(old.begin, old.end - old.begin);
    const sb_result_index news = sb_index_by_name(new.begin, new.end - new.begin);
    bool *taken = sb_hold(news.count, sizeof *taken);
    for (const sb_result *point = old.begin; point < old.end; point++) {
        const sb_result *now = sb_find_named(news, point->name);
        if (now || (now = renamed(point, new, olds, taken))) {
            taken[now - new.begin] = true;
            judge_pair(judge, point, now);
        } else {
            add_change(judge, point, NULL, SB_OF_STATUS, figure, SB_REGRESSED);
        }
    }
    for (const sb_result *point = new.begin; point < new.end; point++)
        if (!taken[point - new.begin])
            add_change(judge, NULL, point, SB_OF_STATUS, figure,
                       sb_failed(point) ? SB_REGRESSED : SB_ADDED);
}

// For each variant and count, on the worst of its points that have lines.
static void name_grown_lines(sb_comparison *comparison) {
    sb_lines named = {0};
    SB_EACH (change, comparison->changes) {
        if (change->subject != SB_OF_COST || change->verdict != SB_REGRESSED)
            continue;
        const int before = named.count;
        if (sb_index_of(&named, sb_format("%s/%d", change->new->variant, change->count)) < before)
            continue;
        const char *lines = sb_grown_lines(change->old->cost, change->new->cost, change->count);
        if (*lines)
            sb_add_line(&comparison->notes, "More %s in %s: %s.", change->figure, change->new->name,
                        lines);
        else
            named.count--;
    }
}

static double gravity(const sb_change *change) {
    if (change->subject == SB_OF_STATUS)
        return change->new &&sb_failed(change->new) ? INFINITY : 1e301;
    const double worsening = isnan(change->after) ? 1 : sb_worsening(change);
    return fmin(change->verdict == SB_IMPROVED ? 1 / worsening : worsening, 1e300);
}

static int worst_first(const void *left, const void *right) {
    const sb_change *a = left, *b = right;
    if (a->verdict != b->verdict)
        return (int)a->verdict - (int)b->verdict;
    if (gravity(a) != gravity(b))
        return gravity(a) > gravity(b) ? -1 : 1;
    const int order =
        strverscmp((a->new ? a->new : a->old)->name, (b->new ? b->new : b->old)->name);
    return order ? order : strcmp(a->figure, b->figure);
}

static const char *toolchain_text(const sb_context *context) {
    return sb_format("%s%s for %s", *context->nvcc ? "nvcc " : "no nvcc",
                     sb_clip(context->nvcc, 24), sb_clip(context->arch, 24));
}

bool sb_compare(sb_comparison *comparison, sb_error *error) {
    const sb_results *old = comparison->old, *new = comparison->new;
    const sb_context *then = sb_context_of(old, 0), *now = sb_context_of(new, 0);
    gate judge = {comparison,
                  .same_compiler =
                      !sb_source_difference(&sb_context_layout, then, now, SB_SAME_TOOLCHAIN).field,
                  .same_model = !sb_source_difference(&sb_context_layout, then, now,
                                                      SB_SAME_MODEL | SB_WHERE_BOTH_SAY)
                                     .field};
    judge_rows(&judge, old->points, new->points, "status", judge_point);
    if (!comparison->common_points)
        return sb_fail(error, SB_BAD_INPUT, "%s and %s have no point in common",
                       comparison->old_path, comparison->new_path);
    judge_rows(&judge, old->work_counts, new->work_counts, "work counts", judge_counts);
    if (judge.compiler_skips)
        sb_add_line(&comparison->notes,
                    "Registers, spills and occupancy are not judged, nor is cost: the old file has "
                    "%s, and the new one %s.",
                    toolchain_text(then), toolchain_text(now));
    if (judge.model_skips)
        sb_add_line(&comparison->notes,
                    "Not judged: %s of a --model that has other contents in each file.",
                    sb_plural(judge.model_skips, "point"));
    if (judge.loosened)
        sb_add_line(&comparison->notes,
                    "The new file holds %s to a looser --tolerance than the old.",
                    sb_plural(judge.loosened, "point"));
    if (judge.absent_figures)
        sb_add_line(&comparison->notes, "Not judged: %s that the new file lacks.",
                    sb_plural(judge.absent_figures, "exact figure"));
    sb_judge_timings(comparison);

    if (comparison->changes.count)
        qsort(comparison->changes.items, comparison->changes.count, sizeof(sb_change), worst_first);
    SB_EACH (change, comparison->changes)
        comparison->tally[change->verdict]++;
    name_grown_lines(comparison);
    return true;
}
