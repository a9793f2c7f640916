// Pairs the points of two files, and judges their statuses and exact figures.
#include "bench/compare/compare.h"
#include "bench/results/format.h"
#include "bench/results/results_file.h"
#include "host/model/workload.h"
#include "host/verify/expected.h"

const char *const sb_verdict_names[SB_VERDICTS] = {
    "REGRESSION", "inconclusive", "noted", "improved", "new", "not judged", "unchanged"};

// Counts that stand on a sample of blocks move a little when the sample does.
static const double sampling_slack = 0.02;

typedef struct {
    sb_comparison *comparison;
    const sb_result *old, *new; // the pair in hand
    bool same_compiler, same_model;
    int compiler_skips, absent_figures, model_skips, loosened;
} gate;

static sb_change *add_change(gate *judge, sb_subject subject, const char *figure,
                             sb_verdict verdict) {
    sb_change *change = SB_PUSH(judge->comparison->changes);
    *change = (sb_change){judge->old, judge->new,         subject,  figure, NAN,
                          NAN,        .verdict = verdict, .why = ""};
    return change;
}

typedef struct {
    const char *name;
    double before, after;
    bool from_compiler; // comparable only under one nvcc and architecture
    bool harmless;      // a loss is only noted
    bool is_share;
    sb_count count;
    double slack; // the least threshold
} exact_figure;

static void judge_exact(gate *judge, sb_subject subject, exact_figure figure) {
    const bool skipped = figure.from_compiler && !judge->same_compiler;
    if (isnan(figure.before))
        return;
    judge->compiler_skips += skipped;
    judge->absent_figures += !skipped && isnan(figure.after);
    if (skipped || isnan(figure.after))
        return;
    // The 1e-12 keeps a change of exactly the threshold from passing it by rounding.
    const double allowed =
        figure.before * (fmax(judge->comparison->threshold, figure.slack) + 1e-12);
    const double loss = (figure.after - figure.before) * (figure.is_share ? -1 : 1);
    const sb_verdict verdict = fabs(loss) <= allowed ? SB_UNCHANGED
                               : loss < 0            ? SB_IMPROVED
                               : figure.harmless     ? SB_NOTED
                                                     : SB_REGRESSED;
    *SB_PUSH(judge->comparison->changes) =
        (sb_change){judge->old,   judge->new,      subject,      figure.name, figure.before,
                    figure.after, figure.is_share, figure.count, verdict,     .why = ""};
}

// More registers do harm only through spills or occupancy, which are judged themselves.
static void judge_footprint(gate *judge, const sb_footprint *a, const sb_footprint *b) {
    const exact_figure figures[] = {
        {"shared bytes", a->shared_bytes, b->shared_bytes, .from_compiler = false},
        {"spill bytes", a->spill_bytes, b->spill_bytes, .from_compiler = true},
        {"occupancy", a->occupancy, b->occupancy, .from_compiler = true, .is_share = true},
        {"registers", a->registers, b->registers, .from_compiler = true, .harmless = true},
    };
    for (int i = 0; i < SB_LENGTH(figures); i++)
        judge_exact(judge, SB_OF_CALCULATION, figures[i]);
}

// An estimate follows from the counts, and from a model that may change, so it never fails.
static void judge_cost(gate *judge, const sb_cost_figures *a, const sb_cost_figures *b) {
    static const char *const names[SB_WORK_COUNTS] = {"instructions",   "flop",     "shared passes",
                                                      "global sectors", "barriers", "atomics"};
    const bool exact = a->basis == SB_BASIS_EXACT && b && b->basis == SB_BASIS_EXACT;
    for (int i = 0; i < SB_WORK_COUNTS; i++)
        judge_exact(judge, SB_OF_COST,
                    (exact_figure){names[i], (double)a->counts[i], b ? (double)b->counts[i] : NAN,
                                   true, .count = i, .slack = exact ? 0 : sampling_slack});
    judge_exact(judge, SB_OF_COST,
                (exact_figure){"estimated us", a->estimated_us, b ? b->estimated_us : NAN, true,
                               .harmless = true});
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
    return sb_source_difference(&sb_point_schema, old, new, SB_SAME_MODEL | SB_WHERE_BOTH_SAY)
               .field ||
           (!judge->same_model &&
            !sb_recipe_named(new->workload, 1, 1, &(sb_recipe){0}, &(sb_error){0}));
}

static void judge_point(gate *judge, const sb_result *old, const sb_result *new) {
    judge->comparison->common_points++;
    if (has_other_model(judge, old, new) && !sb_failed(new) && new->status != SB_STATUS_PENDING) {
        add_change(judge, SB_OF_STATUS, "status", SB_NOT_JUDGED)->why = "another model";
        judge->model_skips++;
        return;
    }
    const sb_verdict verdict = status_verdict(old, new);
    if (verdict != SB_UNCHANGED)
        add_change(judge, SB_OF_STATUS, "status", verdict)->why = new->reason;
    if (old->repetitions && new->status == SB_STATUS_OK) {
        sb_change *change =
            add_change(judge, SB_OF_TIME, "time", new->repetitions ? SB_NOT_JUDGED : SB_REGRESSED);
        change->before = old->median;
        change->after = new->median;
        change->why = new->repetitions ? "" : "its timings are missing";
    }
    if (is_planned(old) && is_planned(new))
        judge_footprint(judge, &old->takes, &new->takes);
    if (old->cost && is_planned(new) && !sb_failed(new))
        judge_cost(judge, &old->cost->figures, new->cost ? &new->cost->figures : NULL);
    if (new->loose_tolerance > (isnan(old->loose_tolerance) ? SB_TOLERANCE : old->loose_tolerance))
        judge->loosened++;
}

static void judge_counts(gate *judge, const sb_result *old, const sb_result *new) {
    for (int i = 0; i < SB_COUNTERS; i++)
        judge_exact(
            judge, SB_OF_COUNT,
            (exact_figure){sb_counter_names[i], old->counters[i], .after = new->counters[i]});
}

// A launcher chooses its own block size, which is in its points' names and may change with an edit.
static bool may_become(const sb_result *old, const sb_result *now, sb_result_index olds) {
    return !sb_by_shape(old, now) && !sb_compare_builds(old, now) && old->tile == now->tile &&
           old->gpu == now->gpu && !sb_find_named(olds, now->name);
}

static void judge_rows(gate *judge, sb_rows old, sb_rows new, const char *figure,
                       void (*judge_pair)(gate *, const sb_result *, const sb_result *)) {
    const sb_result_index olds = sb_index_by_name(old), news = sb_index_by_name(new);
    bool *taken = sb_hold(new.count, sizeof *taken);
    SB_EACH (point, old) {
        judge->old = point;
        judge->new = sb_find_named(news, point->name);
        if (!judge->new && * point->kernel_hash)
            judge->new = SB_FIND(now, new, !taken[now - new.items] && may_become(point, now, olds));
        if (judge->new) {
            taken[judge->new - new.items] = true;
            judge_pair(judge, point, judge->new);
        } else {
            add_change(judge, SB_OF_STATUS, figure, SB_REGRESSED);
        }
    }
    judge->old = NULL;
    SB_EACH (point, new) {
        judge->new = point;
        if (!taken[point - new.items])
            add_change(judge, SB_OF_STATUS, figure, sb_failed(point) ? SB_REGRESSED : SB_ADDED);
    }
}

// For each variant and count, on the worst of its points that have lines.
static void name_grown_lines(sb_comparison *comparison) {
    sb_lines named = {0};
    SB_EACH (change, comparison->changes) {
        if (change->subject != SB_OF_COST || change->verdict != SB_REGRESSED ||
            !sb_add_if_new(&named, sb_format("%s/%d", change->new->variant, change->count)))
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
    const double rise = change->after / change->before;
    return isnan(rise)
               ? 1
               : fmin((change->verdict == SB_IMPROVED) != change->is_share ? 1 / rise : rise,
                      1e300);
}

static int worst_first(const void *left, const void *right) {
    const sb_change *a = left, *b = right;
    return (int)a->verdict - (int)b->verdict ?: (gravity(a) < gravity(b)) - (gravity(a) > gravity(b)) ?: strverscmp((a->new ?: a->old)->name, (b->new ?: b->old)->name) ?: strcmp(a->figure, b->figure);
}

static const char *toolchain_text(const sb_context *context) {
    return sb_format("%s%s for %s", *context->nvcc ? "nvcc " : "no nvcc",
                     sb_clip(context->nvcc, 24), sb_clip(context->arch, 24));
}

void sb_compare(sb_comparison *comparison) {
    const sb_results_file *old = comparison->old, *new = comparison->new;
    gate judge = {comparison, .same_compiler = !sb_files_differ(old, new, SB_SAME_TOOLCHAIN).field,
                  .same_model =
                      !sb_files_differ(old, new, SB_SAME_MODEL | SB_WHERE_BOTH_SAY).field};
    judge_rows(&judge, old->points, new->points, "status", judge_point);
    if (!comparison->common_points)
        sb_quit("%s and %s have no point in common", old->path, new->path);
    judge_rows(&judge, old->work_counts, new->work_counts, "work counts", judge_counts);
    if (judge.compiler_skips)
        sb_add_line(&comparison->notes,
                    "Registers, spills and occupancy are not judged, nor is cost: the old file has "
                    "%s, and the new one %s.",
                    toolchain_text(&old->context), toolchain_text(&new->context));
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

    SB_SORT(comparison->changes, worst_first);
    SB_EACH (change, comparison->changes)
        comparison->tally[change->verdict]++;
    name_grown_lines(comparison);
}
