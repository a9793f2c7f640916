// `shapbench sweep`: the supervisor. It touches no device. It hands shapes to a worker, records
// what comes back, and replaces the worker when a kernel takes it down.
#include "bench/sweep/costs.h"
#include "bench/sweep/ranking.h"
#include "bench/sweep/serve.h"

static const double seconds_to_count = 300; // for one variant

typedef struct {
    const sb_sweep_options *options;
    sb_grid *grid;
    sb_record record;
    sb_worker worker;
    const sb_context *devices; // as the first worker described them
    bool counting_failed;
} sweep;

static bool start_worker(sweep *s, sb_error *error) {
    sb_message hello;
    if (s->worker.pid)
        return true;
    if (!sb_worker_start(&s->worker, error) || !sb_receive(&s->worker, &hello, error))
        return false;
    s->devices = s->devices ? s->devices : hello.context;
    return !sb_source_difference(&sb_context_schema, s->devices, hello.context, SB_SAME_SITTING)
                .field ||
           sb_fail(error, SB_CRASHED,
                   "the GPU stopped answering; once it is back, --resume continues the sweep");
}

static void take_row(sb_result *row, const sb_message *message) {
    const sb_timings timings = message->timings.count ? message->timings : row->timings;
    *row = message->points.items[0];
    row->timings = timings;
    if (row->status == SB_STATUS_WRONG)
        fprintf(stderr, "wrong: %s: %s\n", row->name, row->reason);
}

// Records the worker's answers to a task. On failure `running` is the point that had the device.
static bool follow(sweep *s, sb_message task, double seconds, sb_result **running,
                   sb_error *error) {
    sb_result *rows = task.points.items;
    *running = NULL;
    sb_send(&s->worker, task, seconds);
    for (sb_message message = {0}; message.topic != SB_DONE;) {
        if (!sb_receive(&s->worker, &message, error))
            return false;
        if (message.topic == SB_RUNNING) {
            *running = message.subject ? &rows[message.subject - 1] : NULL;
            sb_worker_allow(&s->worker, fmin(message.seconds, INFINITY));
        }
        if (rows && message.topic == SB_ROW)
            take_row(&rows[message.subject - 1], &message);
        SB_EACH (counts, message.work_counts)
            *SB_PUSH(s->record.file.work_counts) = *counts;
    }
    return true;
}

// The two passes over the shapes.
typedef struct {
    sb_topic task;
    const char *progress;
    bool (*wants)(const sb_result *row);
    void (*blame)(sb_result *row, const char *reason);
} pass;

static bool is_pending(const sb_result *row) {
    return row->status == SB_STATUS_PENDING;
}

static void mark_crashed(sb_result *row, const char *reason) {
    row->status = SB_STATUS_CRASHED;
    row->reason = sb_format("%s", reason);
    fprintf(stderr, "crashed: %s: %s\n", row->name, reason);
}

// The point was checked and timed without the profiler, so it stays `ok`.
static void mark_unprofilable(sb_result *row, const char *reason) {
    row->activity_reason = sb_format("the CUPTI pass failed: %s", reason);
    row->achieved_occupancy_reason = row->activity_reason;
    row->profiled = true;
    sb_warn("%s: %s", row->name, row->activity_reason);
}

static bool run_shape(sweep *s, const sb_grid_shape *shape, const pass *p, sb_error *error) {
    const sb_message task = {p->task, (int)(shape - s->grid->shapes.items) + 1,
                             .points = shape->rows};
    const char *title = sb_shape_title(shape);
    if (!SB_FIND(row, shape->rows, p->wants(row)))
        return true;
    fprintf(stderr, "[%d/%d] %s%s\n", task.shape, s->grid->shapes.count, p->progress, title);
    while (SB_FIND(row, shape->rows, p->wants(row))) {
        if (!start_worker(s, error)) {
            // The crash that cost the device is worth keeping.
            sb_record_save(&s->record, true, &(sb_error){0});
            return false;
        }
        sb_result *running;
        if (follow(s, task, INFINITY, &running, error))
            continue;
        if (!running || error->cause == SB_BAD_INPUT)
            return sb_fail(error, error->cause, "%s: %s", title, error->message);
        p->blame(running, error->message);
    }
    return sb_record_save(&s->record, false, error);
}

// Each pass has fresh workers, so that no timing is made in a process that CUPTI has entered.
static bool run_pass(sweep *s, const pass *p, sb_error *error) {
    SB_EACH (shape, s->grid->shapes)
        if (!run_shape(s, shape, p, error))
            return false;
    sb_worker_stop(&s->worker);
    return true;
}

static bool count_work(sweep *s, sb_error *error) {
    SB_EACH (index, s->options->axes.variants) {
        const sb_variant *variant = sb_variant_at(*index);
        if (variant->outside || !variant->timed[SB_TARGET_EMU_CHECKED] ||
            SB_FIND(row, s->record.file.work_counts, strcmp(row->variant, variant->name) == 0))
            continue;
        fprintf(stderr, "Counting the work of %s\n", variant->name);
        sb_result *running;
        if (!start_worker(s, error))
            return false;
        if (follow(s, (sb_message){SB_TASK_COUNT, .subject = *index + 1}, seconds_to_count,
                   &running, error))
            continue;
        sb_complain(
            "%s failed in the emulator; see 'shapbench check --variant %s --device emu':\n%s",
            variant->name, variant->name, error->message);
        s->counting_failed = true;
    }
    return true;
}

static bool announce_device(const sweep *s, sb_error *error) {
    const sb_context *found = s->devices;
    const char *wanted = sb_format("sm_%d", s->options->axes.gpu.arch);
    if (*found->gpu_fallback)
        sb_warn("%s", found->gpu_fallback);
    if (found->device != SB_ON_CUDA)
        fprintf(stderr,
                "Device %s: GPU variants are not timed; their figures are calculated for %s.\n",
                sb_place_names[found->device], found->arch);
    else if (s->options->axes.arch_given && strcmp(wanted, found->arch) != 0)
        return sb_fail(error, SB_BAD_INPUT,
                       "the GPU is %s; add --device emu to calculate for --arch %s", found->arch,
                       wanted);
    else
        fprintf(stderr, "Device cuda: %s (%s).\n", found->gpu, found->arch);
    return true;
}

static int supervise(const sb_sweep_options *o, sb_grid *grid) {
    static const pass measuring = {SB_TASK_MEASURE, "", is_pending, mark_crashed};
    static const pass profiling = {SB_TASK_PROFILE, "CUPTI: ", sb_awaits_profile,
                                   mark_unprofilable};
    sweep s = {.options = o, .grid = grid};
    sb_error error;
    const bool ok = start_worker(&s, &error) && announce_device(&s, &error) &&
                    sb_record_open(&s.record, o, grid, *s.devices, &error) &&
                    run_pass(&s, &measuring, &error) &&
                    (!o->profile || run_pass(&s, &profiling, &error)) &&
                    sb_add_costs(&s.record, o, grid, &error) &&
                    (!o->work_counts || o->shard > 0 || count_work(&s, &error)) &&
                    sb_record_save(&s.record, true, &error);
    sb_worker_stop(&s.worker);
    if (!ok)
        return sb_report(&error);

    sb_ranking_print(s.record.streamed ? stderr : stdout, &s.record.file, grid,
                     o->axes.preset >= 0);
    const sb_rows asked = {s.record.file.points.items, grid->n_points};
    return s.counting_failed || SB_FIND(row, asked, sb_failed(row)) ? SB_EXIT_FAILED : SB_EXIT_OK;
}

static int sweep_main(void) {
    sb_sweep_options options;
    sb_grid grid;
    sb_error error;
    sb_sweep_parse(&options);
    const bool ok = sb_grid_make(&options.axes, &grid, &error);
    if (ok && options.shards)
        sb_grid_keep_shard(&grid, options.shard, options.shards);
    const int status = !ok              ? sb_report(&error)
                       : sb_is_worker() ? sb_sweep_serve(&options, &grid)
                                        : supervise(&options, &grid);
    sb_grid_free(&grid);
    return status;
}

const sb_command sb_command_sweep = {
    "sweep", "Check, then time, a grid of points", sweep_main,
    .help = "Checks, then times, every point of a grid. A LIST is comma-separated. --threads has "
            "one value (default 128) unless given. With no GPU, the GPU variants get calculated "
            "resources, occupancy and cost, and no time.\v"
            "Example:\n  shapbench sweep --seq-len 64,256 --threads 64,128 --out mine.json"};
