// The pass of a sweep that gives GPU points their cost.

#include "bench/sweep/serve.h"
#include "config.h"
#include "host/clock.h"

enum { MAX_WORKERS = 16 };
static const double seconds_a_point = 300, seconds_between_saves = 20;

typedef struct {
    int shape, point;
    sb_result *row;
    sb_topic task;
    bool keeps_lines;
} errand;
typedef SB_LIST(errand) errands;

// Whether a preset sweeps this point only for the sake of its block size.
static bool is_minor(const sb_sweep_options *o, const sb_point *point) {
    return o->axes.preset >= 0 && point->threads != SB_DEFAULT_THREADS &&
           point->launched == point->threads;
}

// Why a point is not to be costed, or null.
static const char *excuse(const sb_sweep_options *o, const sb_grid_shape *shape,
                          const sb_point *point, const sb_result *row) {
    if (o->no_cost)
        return "--no-cost";
    if (!SB_HAVE_CUDA)
        return "this build has no nvcc";
    if (row->status != SB_STATUS_OK && row->status != SB_STATUS_UNTIMED &&
        row->status != SB_STATUS_TOO_SLOW)
        return sb_format("its status is %s", sb_status_names[row->status]);
    if (point->variant->outside && isnan(row->max_error))
        return "it has not been checked";
    return is_minor(o, point) && !shape->featured
               ? "the preset costs only the default block size of this shape"
               : NULL;
}

static errands find_errands(const sb_sweep_options *o, const sb_grid *grid) {
    errands found = {0};
    for (int s = 0; s < grid->shapes.count; s++) {
        const sb_grid_shape *shape = &grid->shapes.items[s];
        for (int p = 0; p < shape->points.count; p++) {
            const sb_point *point = &shape->points.items[p];
            sb_result *row = &shape->rows.items[p];
            if (!point->variant->gpu || row->cost)
                continue;
            const char *why = excuse(o, shape, point, row);
            // A small budget would not run all of a batch's set-up, which steers the main launch.
            const bool minor = is_minor(o, point);
            const bool thorough = (shape->featured && !minor) || shape->samples > 1;
            if (why)
                row->cost_reason = why;
            else
                *SB_PUSH(found) = (errand){s, p, row, thorough ? SB_TASK_COST : SB_TASK_SKETCH,
                                           shape->traced && !minor};
        }
    }
    return found;
}

// Returns whether the worker has finished with the errand.
static bool take_answer(sb_worker *worker, const errand *e) {
    sb_message answer;
    sb_error error;
    if (!sb_receive(worker, &answer, &error)) {
        sb_worker_stop(worker);
        e->row->cost_reason = sb_format("%s", error.message);
        sb_warn("%s has no cost: %s", e->row->name, error.message);
        return true;
    }
    SB_EACH (costed, answer.points) {
        e->row->cost = costed->cost;
        e->row->cost_reason = costed->cost_reason;
        for (int i = 0; !e->keeps_lines && costed->cost && i < costed->cost->n_launches; i++)
            costed->cost->launches[i].n_lines = 0;
    }
    return answer.topic == SB_DONE;
}

void sb_add_costs(sb_record *record, const sb_sweep_options *options, const sb_grid *grid) {
    const errands all = find_errands(options, grid);
    const int n_workers = options->jobs < MAX_WORKERS ? options->jobs : MAX_WORKERS;
    sb_worker workers[MAX_WORKERS] = {0};
    const errand *current[MAX_WORKERS] = {0};
    double saved = sb_now();

    if (all.count)
        fprintf(stderr, "Costing %s\n", sb_plural(all.count, "GPU point"));
    for (int next = 0, done = 0; done < all.count;) {
        for (int w = 0; w < n_workers && next < all.count; w++) {
            if (current[w])
                continue;
            if (!workers[w].pid)
                sb_worker_start(&workers[w]);
            const errand *e = current[w] = &all.items[next++];
            sb_send(&workers[w],
                    (sb_message){e->task, e->shape + 1, e->point + 1, .points = {e->row, 1}},
                    seconds_a_point);
        }
        // Every worker that is running has an errand.
        const int w = (int)(sb_worker_first_ready(workers, n_workers) - workers);
        if (!current[w] || !take_answer(&workers[w], current[w]))
            continue;
        done++;
        current[w] = NULL;
        if (next == all.count)
            sb_worker_stop(&workers[w]);
        if (sb_now() > saved + seconds_between_saves) {
            fprintf(stderr, "[%d/%d] costed\n", done, all.count);
            sb_record_save(record, false);
            saved = sb_now();
        }
    }
    for (int w = 0; w < n_workers; w++)
        sb_worker_stop(&workers[w]);
}
