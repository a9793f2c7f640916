// Measures the points of one shape. All are set up and checked first; then their repetitions take
// turns, so that a drift in the machine's speed falls on every variant alike.
#include <math.h>

#include "bench/sweep/budget.h"
#include "bench/sweep/ranges.h"
#include "bench/sweep/serve.h"
#include "bench/sweep/trial.h"
#include "host/runtime/occupancy.h"
#include "host/runtime/peak/peak.h"
#include "kernels/cpu/team.h"

// The reference serves every point of a shape, so it may take several points' budgets.
enum { REFERENCE_BUDGETS = 5 };
// The check, the warm-up and the end-to-end launch.
enum { UNTIMED_LAUNCHES = 3 };

static const double reference_seconds_for_gpu = 60;
static const double peak_seconds = 0.01; // in each round

typedef struct {
    const sb_bench *bench;
    const sb_grid_shape *shape;
    const sb_problem *problem;
    sb_result *rows;
    sb_expected expected;
    double reference_seconds; // predicted; negative until it is needed
    double cpu_peak;
    int live; // trials that hold memory
} measurement;

static sb_footprint footprint(const sb_launch *launch, const sb_occupancy *o) {
    const bool compiled = o->resources.registers > 0;
    return (sb_footprint){.blocks = (double)launch->blocks,
                          .registers = compiled ? o->resources.registers : NAN,
                          .spill_bytes = compiled ? o->resources.spill_bytes : NAN,
                          .shared_bytes = (double)o->shared_bytes,
                          .occupancy = o->known ? o->occupancy : NAN,
                          .achieved_occupancy = NAN};
}

static bool tell_plan(const measurement *m, int index, sb_device *device,
                      const sb_settings *settings, sb_error *error) {
    const sb_variant *variant = m->shape->points.items[index].variant;
    sb_result *row = &m->rows[index];
    sb_plan plan;
    if (!sb_plan_make(variant, device->target, &device->gpu, m->problem, settings, &plan, error))
        return false;
    row->useful_flop = sb_useful_flop(m->problem);
    row->kernels.count = 0;
    for (int i = 0; i < plan.n_launches; i++) {
        const sb_launch *launch = &plan.launches[i];
        sb_occupancy o;
        if (!sb_occupancy_of(device, variant, launch, &o, error))
            return false;
        *SB_PUSH(row->kernels) = (sb_launch_row){.name = sb_format("%s", launch->name),
                                                 .threads = launch->threads,
                                                 .takes = footprint(launch, &o),
                                                 .duration_us = NAN,
                                                 .cupti_registers = NAN,
                                                 .cupti_shared_bytes = NAN};
        if (i != plan.main_launch)
            continue;
        row->takes = footprint(launch, &o);
        row->limiter = sb_format("%s", o.limiter);
        row->blocks_per_sm = o.known ? o.blocks_per_sm : NAN;
        row->sm_fill = o.sm_fill;
    }
    sb_tell_row(index, row);
    return true;
}

// For any status but ok.
static bool tell_status(const measurement *m, int index, sb_point_status status,
                        const char *reason) {
    sb_result *row = &m->rows[index];
    row->status = status;
    row->reason = reason;
    row->budget = status == SB_STATUS_TOO_SLOW ? m->bench->options->budget : NAN;
    row->timings.count = 0;
    sb_tell_row(index, row);
    return true;
}

static bool tell_too_slow(const measurement *m, int index, const char *verb, double seconds) {
    const sb_sweep_options *o = m->bench->options;
    return tell_status(m, index, SB_STATUS_TOO_SLOW,
                       sb_format("a launch %s %.2g s, and the point needs %d within --budget %g",
                                 verb, seconds, o->min_repetitions + UNTIMED_LAUNCHES, o->budget));
}

static bool tell_untimed(const measurement *m, int index, sb_error *error) {
    const sb_point *point = &m->shape->points.items[index];
    const sb_outside *outside = point->variant->outside;
    if (outside && outside->needs_gpu)
        return tell_status(m, index, SB_STATUS_UNTIMED,
                           sb_format("only a GPU can check it: %s", outside->needs_gpu));
    if (!outside || sb_check_part(m->bench->ptx, point, m->problem, &m->rows[index], error))
        return tell_status(m, index, SB_STATUS_UNTIMED, "");
    return error->cause == SB_BAD_INPUT &&
           tell_status(m, index, SB_STATUS_UNTIMED,
                       sb_format("only a GPU can check it: %s", error->message));
}

// A GPU outruns the reference by far, and its time is the dearer.
static double reference_limit(const sb_bench *bench) {
    return fmax(REFERENCE_BUDGETS * bench->options->budget,
                bench->gpu->time ? reference_seconds_for_gpu : 0);
}

// Leaves `expected` empty if the reference would be too slow.
static bool make_reference(measurement *m, sb_error *error) {
    if (m->reference_seconds >= 0)
        return true;
    const sb_variant *reference = sb_variant_named("reference", error);
    const double limit = reference_limit(m->bench);
    const sb_settings every_core = {.jobs = sb_default_jobs()};
    sb_tell_running(m->bench, -1);
    sb_range_push("reference");
    const bool ok = reference &&
                    sb_predict_seconds(m->bench->cpu, reference, m->problem, &every_core, limit,
                                       &m->reference_seconds, error) &&
                    (m->reference_seconds > limit ||
                     sb_expected_make(m->problem, every_core.jobs, &m->expected, error));
    sb_range_pop();
    if (!ok)
        m->reference_seconds = -1;
    return ok;
}

// Leaves the trial ready to be timed, or gives the point its status and leaves the trial closed.
static bool set_up(measurement *m, int index, sb_trial *trial, sb_error *error) {
    const sb_sweep_options *o = m->bench->options;
    const sb_point *point = &m->shape->points.items[index];
    const sb_settings settings = sb_point_settings(point, o->jobs);
    const sb_outside *outside = point->variant->outside;
    if (outside && outside->failure)
        return tell_status(m, index, SB_STATUS_UNBUILT, outside->failure);
    if (!tell_plan(m, index, trial->device, &settings, error))
        return false;
    if (!trial->device->time)
        return tell_untimed(m, index, error);

    const double limit = o->budget / (o->min_repetitions + UNTIMED_LAUNCHES);
    double predicted;
    sb_range_push("prediction");
    const bool ran = sb_predict_seconds(trial->device, point->variant, m->problem, &settings, limit,
                                        &predicted, error);
    sb_range_pop();
    if (!ran)
        return false;
    if (predicted > limit)
        return tell_too_slow(m, index, "is predicted to take at least", predicted);

    if (!make_reference(m, error))
        return false;
    if (!m->expected.attributions)
        return tell_status(m, index, SB_STATUS_TOO_SLOW,
                           sb_format("the reference to check it against is predicted to take "
                                     "at least %.2g s, over the %g s that --budget %g allows it",
                                     m->reference_seconds, reference_limit(m->bench), o->budget));

    sb_tell_running(m->bench, index);
    if (!sb_trial_upload(trial, m->problem, &settings, error))
        return m->live > 0 && error->cause == SB_DOES_NOT_FIT;
    if (!sb_trial_check(trial, error) || !sb_trial_warm_up(trial, error))
        return false;
    if (trial->launch_seconds > limit) {
        sb_trial_close(trial);
        return tell_too_slow(m, index, "takes", trial->launch_seconds);
    }
    m->live++;
    return true;
}

// Ends a trial that failed. False if the worker must end too.
static bool settle(const measurement *m, int index, sb_trial *trial, const sb_error *error) {
    const bool wrong = error->cause == SB_WRONG;
    sb_trial_close(trial);
    return (wrong || error->cause == SB_DOES_NOT_FIT) &&
           tell_status(m, index, wrong ? SB_STATUS_WRONG : SB_STATUS_MISFIT, error->message);
}

static void tell_timings(const measurement *m, int index, sb_trial *trial) {
    sb_trial_sum_up(trial,
                    trial->device == m->bench->cpu ? m->cpu_peak : trial->device->peak_flop_per_s);
    sb_tell_row(index, trial->row);
    sb_trial_close(trial);
}

// One repetition of each live trial, starting one further along in each round.
static bool take_round(measurement *m, sb_trial *trials, int round, sb_error *error) {
    const sb_bench *bench = m->bench;
    bool have_peak = false;
    for (int turn = 0; turn < m->shape->points.count; turn++) {
        const int index = (turn + round) % m->shape->points.count;
        sb_trial *trial = &trials[index];
        if (!trial->run)
            continue;
        sb_tell_running(bench, index);
        if (trial->device == bench->cpu && !have_peak) {
            m->cpu_peak = fmax(m->cpu_peak,
                               sb_cpu_peak(bench->cpu->target, bench->options->jobs, peak_seconds));
            have_peak = true;
        }
        sb_range_push(trial->row->name);
        const bool ok = sb_trial_repeat(trial, error);
        sb_range_pop();
        m->live -= !ok || trial->finished;
        if (ok && trial->finished)
            tell_timings(m, index, trial);
        if (!ok && !settle(m, index, trial, error))
            return false;
    }
    return true;
}

static sb_device *device_for(const sb_bench *bench, const sb_variant *variant) {
    return !variant->gpu                         ? bench->cpu
           : bench->ptx && sb_needs_ptx(variant) ? bench->ptx
                                                 : bench->gpu;
}

bool sb_measure_points(const sb_bench *bench, const sb_grid_shape *shape, const sb_problem *problem,
                       sb_result *rows, sb_error *error) {
    measurement m = {
        .bench = bench, .shape = shape, .problem = problem, .rows = rows, .reference_seconds = -1};
    sb_trial *trials = sb_hold(shape->points.count, sizeof *trials);
    bool ok = true;
    for (int index = 0; ok && index < shape->points.count; index++) {
        if (rows[index].status != SB_STATUS_PENDING)
            continue;
        sb_trial *trial = &trials[index];
        const sb_variant *variant = shape->points.items[index].variant;
        *trial = (sb_trial){bench->options, variant, &m.expected, device_for(bench, variant),
                            .row = &rows[index]};
        rows[index].device = sb_place_of_device(trial->device);
        sb_tell_running(bench, index);
        sb_range_push(trial->row->name);
        ok = set_up(&m, index, trial, error) || settle(&m, index, trial, error);
        sb_range_pop();
    }
    for (int round = 0; ok && m.live; round++)
        ok = take_round(&m, trials, round, error);

    for (int i = 0; i < shape->points.count; i++)
        sb_trial_close(&trials[i]);
    sb_expected_free(&m.expected);
    return ok;
}
