// What one file's timings say: who wins where, by how much, and what limits the winner.
#include "bench/plot/entries.h"
#include "bench/plot/plot.h"

#define PREFIX_VARIANT "block-per-prefix"

// A set of shapes, by its size and its bounds.
typedef struct {
    int count;
    sb_range lengths, pairs, leads;
    bool loose; // the winner has a tolerance of its own
} region;
#define EMPTY_REGION ((region){0, SB_EMPTY_RANGE, SB_EMPTY_RANGE, SB_EMPTY_RANGE, false})

static void region_add(region *shapes, const sb_result *winner, const sb_result *loser) {
    shapes->count++;
    shapes->loose |= sb_is_loose(winner);
    sb_range_add(&shapes->lengths, winner->axes[SB_SEQ_LEN]);
    sb_range_add(&shapes->pairs, winner->axes[SB_PERMUTATIONS]);
    sb_range_add(&shapes->leads, loser->median / winner->median);
}

static void append_range(const char **sentence, const char *before, sb_range range,
                         const char *after) {
    const char *min = sb_number_text(range.min), *max = sb_number_text(range.max);
    if (strcmp(min, max) == 0)
        sb_append(sentence, "%s%s%s", before, min, after);
    else
        sb_append(sentence, "%s%s to %s%s", before, min, max, after);
}

static void append_region(const char **sentence, const char *variant, region shapes) {
    sb_append(sentence, " %s%s wins %d", sb_name_text(variant),
              shapes.loose ? ", with a tolerance of its own," : "", shapes.count);
    append_range(sentence, " (seq_len ", shapes.lengths, "");
    append_range(sentence, ", n_permutations ", shapes.pairs, ")");
    append_range(sentence, " by ", shapes.leads, "×.");
}

static void append_ties(const char **sentence, int ties) {
    if (ties)
        sb_append(sentence, " %d %s within the noise.", ties, ties == 1 ? "is a tie" : "are ties");
}

// The clear wins of one variant.
static region wins_of(sb_span workload, sb_entrants entrants, const char *variant) {
    region wins = EMPTY_REGION;
    for (sb_span shape = {0}; sb_next_group(workload, SB_BY_SHAPE, &shape);) {
        const sb_result *winner = sb_winner(shape, entrants);
        const sb_result *second = winner ? sb_runner_up(shape, winner) : NULL;
        if (second && !sb_within_noise(winner, second) && strcmp(winner->variant, variant) == 0)
            region_add(&wins, winner, second);
    }
    return wins;
}

static void find_winners(sb_lines *findings, const sb_results *results, sb_span workload,
                         sb_entrants entrants) {
    sb_lines winners = {0};
    int races = 0, ties = 0;
    for (sb_span shape = {0}; sb_next_group(workload, SB_BY_SHAPE, &shape);) {
        const sb_result *winner = sb_winner(shape, entrants);
        const sb_result *second = winner ? sb_runner_up(shape, winner) : NULL;
        races += second != NULL;
        if (second && sb_within_noise(winner, second))
            ties++;
        else if (second)
            sb_index_of(&winners, winner->variant);
    }
    if (races < 2)
        return;
    const char *sentence = sb_format("On %s, %d shapes of %s have two or more variants timed.",
                                     sb_hardware_text(results, entrants.file, entrants.gpu), races,
                                     sb_name_text(workload.begin->workload));
    SB_EACH (variant, winners)
        append_region(&sentence, *variant, wins_of(workload, entrants, *variant));
    append_ties(&sentence, ties);
    *SB_PUSH(*findings) = sentence;
}

static void append_limits(const char **sentence, const sb_result *point) {
    if (!isnan(sb_peak_share(point)))
        sb_append(sentence, " Its %s rate is %s of the FP32 peak.",
                  point->dense_equivalent ? "dense-equivalent" : "useful",
                  sb_percent_text(sb_peak_share(point)));
    if (point->sm_fill < 1)
        sb_append(sentence, " Its grid reaches only %s of the SMs.",
                  sb_percent_text(point->sm_fill));
    if (!isnan(sb_occupancy(point))) {
        sb_append(sentence, " Theoretical occupancy is %s", sb_percent_text(sb_occupancy(point)));
        if (*point->limiter && sb_occupancy(point) < 1)
            sb_append(sentence, ", limited by %s", sb_clip(point->limiter, 48));
        if (!isnan(point->takes.achieved_occupancy))
            sb_append(sentence, "; it achieves %s",
                      sb_percent_text(point->takes.achieved_occupancy));
        sb_append(sentence, ".");
    }
    if (point->flags & SB_MARKED_FLAGS)
        sb_append(sentence, " This point is flagged %s.",
                  point->flags & SB_THROTTLED ? "throttled" : "noisy");
}

static void append_lead(const char **sentence, const sb_result *winner, const sb_result *other) {
    const char *name = sb_name_text(other->variant);
    if (sb_within_noise(winner, other))
        sb_append(sentence, ", within the noise of %s", name);
    else
        sb_append(sentence, ", %s× the speed of %s", sb_number_text(other->median / winner->median),
                  name);
}

static void find_on_shape(sb_lines *findings, sb_span shape, sb_entrants entrants) {
    const sb_result *winner = sb_winner(shape, entrants);
    const char *at = sb_format("At %s", sb_shape_text(shape.begin, SB_BY_SHAPE, SB_AXES));
    const char *device = entrants.gpu ? "GPU" : "CPU";
    if (!winner && sb_fastest(shape, entrants))
        sb_add_line(findings, "%s, the noise hides which is the fastest %s variant.", at, device);
    if (!winner)
        return;
    const sb_result *second = sb_runner_up(shape, winner);
    const char *sentence = sb_format("%s, %s is the %s %s variant%s: %s", at,
                                     sb_launch_text(winner), second ? "fastest" : "only", device,
                                     second ? "" : " timed", sb_time_text(winner->median));
    sb_append(&sentence, "%s", sb_error_remark(winner));
    if (second)
        append_lead(&sentence, winner, second);
    entrants.variant = SB_BASELINE_VARIANT;
    const sb_result *baseline = sb_fastest(shape, entrants);
    if (baseline && baseline != winner && baseline != second)
        append_lead(&sentence, winner, baseline);
    sb_append(&sentence, ".");
    append_limits(&sentence, winner);
    *SB_PUSH(*findings) = sentence;
}

static void find_against_peers(sb_lines *findings, sb_span shape, sb_entrants entrants) {
    const sb_result *winner = sb_winner(shape, entrants);
    const char *leads = "";
    for (const sb_result *peer = shape.begin; winner && peer < shape.end; peer++)
        if (peer->peer && peer->repetitions && !peer->doubtful && peer->file == winner->file &&
            peer->gpu == winner->gpu)
            append_lead(&leads, winner, peer);
    if (winner && *leads)
        sb_add_line(findings, "Against other libraries on the %s at %s, %s takes %s%s.",
                    winner->gpu ? "GPU" : "CPU", sb_shape_text(winner, SB_BY_SHAPE, SB_AXES),
                    sb_launch_text(winner), sb_time_text(winner->median), leads);
}

// On the shape that was timed at the most block sizes.
static void find_block_sizes(sb_lines *findings, sb_span workload, int file) {
    const sb_result *anchor = sb_choose_slice(workload, SB_THREADS, sb_median_time);
    sb_span shape = {0};
    while (anchor && sb_next_group(workload, SB_BY_SHAPE, &shape) && shape.end <= anchor)
        continue;
    const char *sizes = "";
    for (const sb_result *best = shape.begin; best < shape.end; best++) {
        if (best != sb_winner(shape, (sb_entrants){file, true, .variant = best->variant}))
            continue;
        const sb_result *worst = best;
        for (const sb_result *other = shape.begin; other < shape.end; other++)
            if (sb_same_series(other, best) && other->median > worst->median)
                worst = other;
        if (worst != best)
            sb_join(&sizes, "; ", "%s, %d threads (%s× its speed at %d)",
                    sb_name_text(best->variant), best->axes[SB_THREADS],
                    sb_number_text(worst->median / best->median), worst->axes[SB_THREADS]);
    }
    if (anchor && *sizes)
        sb_add_line(findings, "The fastest block sizes at %s: %s.",
                    sb_shape_text(anchor, SB_BY_SHAPE, SB_AXES), sizes);
}

static const sb_result *first_of(sb_span points, int file, const char *variant) {
    for (const sb_result *point = points.begin; point < points.end; point++)
        if (point->file == file && strcmp(point->variant, variant) == 0)
            return point;
    return NULL;
}

// What the work counts of the first shape that has both variants say in the meantime.
static void append_counted_costs(const char **sentence, sb_span work_counts, int file) {
    for (sb_span launch = {0}; sb_next_group(work_counts, SB_BY_LAUNCH, &launch);) {
        const sb_result *prefix = first_of(launch, file, PREFIX_VARIANT);
        const sb_result *perm = first_of(launch, file, SB_BASELINE_VARIANT);
        if (!prefix || !perm)
            continue;
        const char *ratios = "";
        for (int i = 0; i < SB_COUNTERS; i++)
            if (isfinite(prefix->counters[i] / perm->counters[i]))
                sb_join(&ratios, ", ", "%s× the %s",
                        sb_number_text(prefix->counters[i] / perm->counters[i]),
                        sb_counter_names[i]);
        if (*ratios)
            sb_append(sentence, " Counted in the source, " PREFIX_VARIANT " has %s at %s.", ratios,
                      sb_shape_text(perm, SB_BY_SHAPE, SB_AXES));
        return;
    }
}

static void find_prefix_against_perm(sb_lines *findings, const sb_results *results, int file) {
    const sb_span points = results->points;
    if (!first_of(points, file, PREFIX_VARIANT) || !first_of(points, file, SB_BASELINE_VARIANT))
        return;
    region wins = EMPTY_REGION, losses = EMPTY_REGION;
    int ties = 0;
    for (sb_span shape = {0}; sb_next_group(points, SB_BY_SHAPE, &shape);) {
        const sb_result *prefix =
            sb_winner(shape, (sb_entrants){file, true, .variant = PREFIX_VARIANT});
        const sb_result *perm =
            sb_winner(shape, (sb_entrants){file, true, .variant = SB_BASELINE_VARIANT});
        if (!prefix || !perm)
            continue;
        if (sb_within_noise(prefix, perm))
            ties++;
        else if (prefix->median < perm->median)
            region_add(&wins, prefix, perm);
        else
            region_add(&losses, perm, prefix);
    }
    const char **sentence = SB_PUSH(*findings);
    *sentence = "Does " PREFIX_VARIANT " beat " SB_BASELINE_VARIANT "? ";
    const int races = wins.count + losses.count + ties;
    if (!races) {
        sb_append(sentence,
                  "This file cannot say: that takes both timed on one shape, on a quiet GPU.");
        const char *duel = sb_estimated_duel(points, file, PREFIX_VARIANT, SB_BASELINE_VARIANT);
        sb_append(sentence, "%s", duel);
        if (!*duel)
            append_counted_costs(sentence, results->work_counts, file);
        return;
    }
    sb_append(sentence, "%s. Both were timed on %s, each at its fastest block size.",
              !wins.count           ? "No"
              : wins.count == races ? "Yes"
                                    : "On some shapes",
              sb_plural(races, "shape"));
    if (wins.count)
        append_region(sentence, PREFIX_VARIANT, wins);
    if (losses.count)
        append_region(sentence, SB_BASELINE_VARIANT, losses);
    append_ties(sentence, ties);
}

// At the most pairs that both samplings have.
static void find_in_convergence(sb_lines *findings, sb_span rows, int file) {
    const sb_result *latin = NULL, *independent = NULL;
    for (const sb_result *a = rows.begin; a < rows.end; a++) {
        for (const sb_result *b = rows.begin; b < rows.end; b++) {
            if (a->file == file && sb_same_series(a, b) &&
                a->axes[SB_PERMUTATIONS] == b->axes[SB_PERMUTATIONS] &&
                a->sampling == SB_ROWS_LATIN && b->sampling == SB_ROWS_INDEPENDENT &&
                !isnan(a->relative_error + b->relative_error)) {
                latin = a;
                independent = b;
            }
        }
    }
    if (latin)
        sb_add_line(findings,
                    "On %s with %d pairs, the relative error is %s from Latin squares and %s from "
                    "independent orders.",
                    sb_name_text(latin->workload), latin->axes[SB_PERMUTATIONS],
                    sb_percent_text(latin->relative_error),
                    sb_percent_text(independent->relative_error));
}

// The walks' least error, and the quickest stratified run that matches it, or else the best.
static void find_stratified(sb_lines *findings, sb_span rows, int file) {
    const sb_result *best = NULL, *walks = NULL;
    for (const sb_result *row = rows.begin; row < rows.end; row++) {
        const sb_result **least = row->sampling == SB_ROWS_STRATIFIED ? &best : &walks;
        if (row->file == file && row->seconds > 0 && row->relative_error > 0 &&
            (!*least || row->relative_error < (*least)->relative_error))
            *least = row;
    }
    if (!best || !walks)
        return;
    for (const sb_result *row = rows.begin; row < rows.end; row++)
        if (row->file == file && row->sampling == SB_ROWS_STRATIFIED &&
            row->relative_error <= walks->relative_error && row->seconds < best->seconds)
            best = row;
    sb_add_line(findings,
                "On %s, stratified sampling leaves %s error after %s; walks leave %s after %s.",
                sb_name_text(best->workload), sb_percent_text(best->relative_error),
                sb_time_text(1e6 * best->seconds), sb_percent_text(walks->relative_error),
                sb_time_text(1e6 * walks->seconds));
}

void sb_find_in_timings(sb_lines *findings, const sb_results *results, int file) {
    find_prefix_against_perm(findings, results, file);
    for (int gpu = 1; gpu >= 0; gpu--) {
        const sb_entrants entrants = {file, .gpu = gpu};
        for (sb_span workload = {0}; sb_next_group(results->points, SB_BY_WORKLOAD, &workload);) {
            find_winners(findings, results, workload, entrants);
            sb_span shapes[SB_MAX_FEATURED];
            const int count = sb_featured_shapes(workload, sb_median_time, shapes);
            for (int i = 0; i < count; i++)
                find_on_shape(findings, shapes[i], entrants);
            if (gpu)
                find_block_sizes(findings, workload, file);
        }
        for (sb_span shape = {0}; sb_next_group(results->points, SB_BY_SHAPE, &shape);)
            find_against_peers(findings, shape, entrants);
    }
    for (sb_span rows = {0}; sb_next_group(results->convergence, SB_BY_WORKLOAD, &rows);) {
        find_in_convergence(findings, rows, file);
        find_stratified(findings, rows, file);
    }
}
