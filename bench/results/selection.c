#include "bench/results/selection.h"

#include "bench/common/flags.h"

double sb_median_time(const sb_result *point) {
    return point->median;
}

double sb_occupancy(const sb_result *point) {
    return point->status == SB_STATUS_MISFIT ? NAN : point->takes.occupancy;
}

double sb_peak_share(const sb_result *point) {
    return point->repetitions ? point->peak_share : NAN;
}

bool sb_in_slice(const sb_result *point, const sb_result *anchor, sb_axis axis) {
    for (sb_axis other = 0; other < SB_AXES; other++)
        if (other != axis && point->axes[other] && point->axes[other] != anchor->axes[other])
            return false;
    return point->axes[axis] != 0;
}

bool sb_same_series(const sb_result *a, const sb_result *b) {
    return a->file == b->file && a->gpu == b->gpu && a->tile == b->tile && sb_same_build(a, b);
}

// In doublings. A CPU point counts as far off, so that a GPU slice, which holds it too, is chosen.
static double distance_from_defaults(const sb_result *point, sb_level level, sb_axis except) {
    static const double defaults[SB_AXES] = {SB_DEFAULT_SAMPLES, SB_DEFAULT_SEQ_LEN,
                                             SB_DEFAULT_PERMUTATIONS, SB_DEFAULT_THREADS};
    double distance = 0;
    for (int axis = 0; axis < (int)level; axis++)
        if (axis != (int)except)
            distance += fabs(log2(fmax(point->axes[axis], 1) / defaults[axis]));
    return distance;
}

static double slice_score(sb_span workload, const sb_result *anchor, sb_axis axis,
                          sb_metric metric) {
    sb_lines values = {0}, variants = {0};
    for (const sb_result *point = workload.begin; point < workload.end; point++) {
        if (!sb_in_slice(point, anchor, axis) || isnan(metric(point)))
            continue;
        sb_index_of(&values, sb_format("%d", point->axes[axis]));
        sb_index_of(&variants, sb_format("%d/%s", point->file, point->variant));
    }
    return values.count < 2 ? 0
                            : values.count * 1e7 + variants.count * 1e3 -
                                  distance_from_defaults(anchor, SB_BY_LAUNCH, axis);
}

const sb_result *sb_choose_slice(sb_span workload, sb_axis axis, sb_metric metric) {
    sb_lines tried = {0};
    const sb_result *best = NULL;
    double best_score = 0;
    for (const sb_result *point = workload.begin; point < workload.end; point++) {
        const int before = tried.count;
        if (isnan(metric(point)) ||
            sb_index_of(&tried, sb_shape_text(point, SB_BY_LAUNCH, axis)) < before)
            continue;
        const double score = slice_score(workload, point, axis, metric);
        if (score > best_score) {
            best = point;
            best_score = score;
        }
    }
    return best;
}

static bool has_metric(sb_span shape, sb_metric metric) {
    for (const sb_result *point = shape.begin; point < shape.end; point++)
        if (!isnan(metric(point)))
            return true;
    return false;
}

// How much a shape deserves the next place, or -INFINITY if it may not take it.
static double shape_score(sb_span shape, const sb_span *featured, int count) {
    if (count == 0)
        return -distance_from_defaults(shape.begin, SB_BY_SHAPE, SB_AXES);
    int differences = 0;
    double work = 1;
    for (int axis = 0; axis < SB_BY_SHAPE; axis++) {
        differences += shape.begin->axes[axis] != featured[0].begin->axes[axis];
        work *= shape.begin->axes[axis];
    }
    return differences < 2 || shape.begin == featured[count - 1].begin ? -INFINITY : work;
}

int sb_featured_shapes(sb_span workload, sb_metric metric, sb_span featured[SB_MAX_FEATURED]) {
    int count = 0;
    for (; count < SB_MAX_FEATURED; count++) {
        double best = -INFINITY;
        for (sb_span shape = {0}; sb_next_group(workload, SB_BY_SHAPE, &shape);) {
            const double score = shape_score(shape, featured, count);
            if (score > best && has_metric(shape, metric)) {
                best = score;
                featured[count] = shape;
            }
        }
        if (isinf(best))
            break;
    }
    if (count == SB_MAX_FEATURED) { // the smaller first
        const sb_span largest = featured[1];
        featured[1] = featured[2];
        featured[2] = largest;
    }
    return count;
}

const sb_result *sb_fastest(sb_span shape, sb_entrants entrants) {
    const sb_result *best = NULL;
    for (const sb_result *point = shape.begin; point < shape.end; point++)
        if (point->repetitions && point->file == entrants.file && point->gpu == entrants.gpu &&
            point->peer == entrants.peers &&
            (!entrants.variant || strcmp(point->variant, entrants.variant) == 0) &&
            (!entrants.except || strcmp(point->variant, entrants.except) != 0) &&
            (!best || point->median < best->median))
            best = point;
    return best;
}

const sb_result *sb_winner(sb_span shape, sb_entrants entrants) {
    for (sb_result *point = shape.begin; point < shape.end; point++)
        if (point->doubtful && sb_fastest((sb_span){point, point + 1}, entrants))
            return NULL;
    return sb_fastest(shape, entrants);
}

const sb_result *sb_runner_up(sb_span shape, const sb_result *winner) {
    return sb_fastest(shape, (sb_entrants){winner->file, winner->gpu, .except = winner->variant});
}

bool sb_within_noise(const sb_result *a, const sb_result *b) {
    return a->low <= b->high && b->low <= a->high;
}
