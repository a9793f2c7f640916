// The results file of a sweep in progress.
#include "bench/sweep/sweep.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>

#include "bench/results/format.h"
#include "bench/results/results_file.h"
#include "config.h"
#include "host/clock.h"
#include "host/model/files/files.h"
#include "host/output.h"

enum { LARGE_FILE_POINTS = 1000 };

// FNV-1a, which is enough to tell builds and models apart.
static const uint64_t empty_hash = 0xcbf29ce484222325u;

static uint64_t hash(uint64_t state, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        state = (state ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3u;
    return state;
}

static const char *hash_text(uint64_t state) {
    return sb_format("%016" PRIx64, state);
}

static const char *build_id(void) {
    FILE *program = fopen(sb_program_path(), "rbe");
    if (!program)
        return "";
    uint64_t state = empty_hash;
    char block[1 << 16];
    for (size_t count; (count = fread(block, 1, sizeof block, program));)
        state = hash(state, block, count);
    fclose(program);
    return hash_text(state);
}

static uint64_t hash_rows(const sb_workload *workload, int samples) {
    return hash(empty_hash, workload->tokens,
                (size_t)samples * workload->seq_len * sizeof(int32_t));
}

// `model_hash` covers the whole model. `model_id`, of the weights and the first row alone, is all
// that files from the first release have.
static void identify_model(const sb_workload *workload, sb_context *context) {
    const sb_model *model = &workload->model;
    const char *kind =
        sb_format("%d %d %d %d", model->pooled, model->relu, model->vocab_size, model->pad_id);
    uint64_t id = hash_rows(workload, 1), whole = empty_hash;
    for (const sb_layer *layer = model->layers; layer < model->layers + model->n_layers; layer++) {
        const size_t bytes = (size_t)layer->in * layer->out * sizeof(float);
        id = hash(id, layer->weights, bytes);
        sb_append(&kind, " %dx%d", layer->in, layer->out);
        whole = hash(hash(whole, layer->weights, bytes), layer->bias, layer->out * sizeof(float));
    }
    if (model->pooled)
        whole = hash(whole, model->embedding,
                     (size_t)model->vocab_size * model->layers[0].in * sizeof(float));
    context->model_id = hash_text(id);
    context->model_hash = hash_text(hash(whole, kind, strlen(kind)));
}

// Arm's kernels give no model name, and then the architecture stands in.
static const char *cpu_name(void) {
    struct utsname system;
    char line[512], name[256] = "";
    FILE *info = fopen("/proc/cpuinfo", "re");
    while (info && !*name && fgets(line, sizeof line, info))
        sscanf(line, "model name : %255[^\n]", name);
    if (info)
        fclose(info);
    return sb_storable(*name ? name : uname(&system) == 0 ? system.machine : "unknown");
}

static sb_context make_context(const sb_sweep_options *o, const sb_grid *grid, sb_context context) {
    char date[32];
    struct tm utc;
    strftime(date, sizeof date, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &utc));
    context.date = sb_format("%s", date);
    context.commit = sb_commit;
    context.command = "shapbench"; // without the program's folder, which says nothing of the run
    for (char **argument = sb_arguments + 1; *argument; argument++)
        sb_append(&context.command, " %s", sb_shell_quote(*argument));
    context.build_id = build_id();
    context.nvcc = SB_HAVE_CUDA ? SB_NVCC_VERSION : "";
    context.compiler = SB_COMPILER;
    context.cpu = cpu_name();
    cpu_set_t cores;
    context.num_cpus = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 0;
    context.jobs = o->jobs;
    context.cache = o->cold ? SB_CACHE_COLD : SB_CACHE_WARM;
    context.shard = o->shards ? sb_format("%d/%d", o->shard, o->shards) : "";
    if (grid->model.tokens)
        identify_model(&grid->model, &context);
    return context;
}

static void add_pending_rows(sb_results_file *file, const sb_grid *grid,
                             const sb_grid_shape *shape) {
    const char *tokens_hash =
        shape->from_model ? hash_text(hash_rows(&grid->model, shape->samples)) : "";
    SB_EACH (point, shape->points) {
        const bool gpu = point->variant->gpu;
        sb_result *row = SB_PUSH(file->points);
        *row = sb_point_identity(shape, point);
        row->tokens_hash = tokens_hash;
        row->jobs = gpu ? 0 : file->context.jobs;
        row->device = gpu ? file->context.device : SB_ON_CPU;
        row->status = SB_STATUS_PENDING;
        row->dense_equivalent = sb_variant_info(point->variant)->sparse;
        row->cost_reason = gpu ? "the sweep has not reached it" : "";
        if (gpu)
            row->activity_reason = row->achieved_occupancy_reason =
                row->device == SB_ON_CUDA ? "the CUPTI pass has not run" : "no GPU";
    }
}

static void require_none(sb_difference d, const char *path) {
    if (d.field)
        sb_quit("cannot resume %s: it is from another %s (%s, and now %s). Choose another --out, "
                "or leave out --resume to replace it",
                path, d.field->meaning, d.one, d.other);
}

// Points that this sweep does not ask for are kept as they are.
static void resume(sb_results_file *file, const sb_sweep_options *o) {
    sb_results_file old = sb_results_read(file->path);
    require_none(sb_files_differ(&old, file, SB_SAME_SITTING), file->path);
    const sb_result_index asked = sb_index_by_name(file->points);
    SB_EACH (then, old.points) {
        sb_result *now = sb_find_named(asked, then->name);
        if (!now)
            continue;
        require_none(sb_source_difference(&sb_point_schema, then, now, SB_SAME_SITTING),
                     file->path);
        const bool has_more_time =
            then->status == SB_STATUS_TOO_SLOW && o->budget > 1.000001 * then->budget;
        if (!has_more_time && !SB_FIND(r, o->retry, SB_STATUS_MISFIT + *r == (int)then->status))
            *now = *then;
    }
    SB_EACH (then, old.points)
        if (!sb_find_named(asked, then->name))
            *SB_PUSH(file->points) = *then;
    old.context = file->context;
    old.points = file->points;
    *file = old;
}

// Makes its folder.
static const char *choose_path(const sb_sweep_options *o) {
    const char *out = o->out
                          ?: o->shards ? SB_DEFAULT_RESULTS "-shards/"
                                       : SB_DEFAULT_RESULTS ".json";
    if (!*out || strlen(out) + 32 >= PATH_MAX)
        sb_quit("--out is empty or too long");
    struct stat status;
    // Were a new name with no .json taken for a file, each shard would replace the one before.
    const bool names_file =
        sb_is_standard_output(out) || !strcasecmp(strrchr(out, '.') ?: "", ".json");
    const bool is_folder = stat(out, &status) == 0 ? S_ISDIR(status.st_mode)
                                                   : !*basename(out) || (o->shards && !names_file);
    if (is_folder && !o->shards)
        sb_quit("--out %s is a folder; only a --shard goes in one", out);
    if (is_folder)
        sb_append(&out, "%sshard-%d-of-%d.json", *basename(out) ? "/" : "", o->shard, o->shards);
    const int folder = (int)(basename(out) - out) - 1; // its length
    SB_MUST(folder <= 0 || sb_make_folder(sb_format("%.*s", folder, out), error));
    return out;
}

sb_record sb_record_open(const sb_sweep_options *o, sb_grid *grid, sb_context devices) {
    sb_results_file file = {choose_path(o), .context = make_context(o, grid, devices)};
    SB_EACH (shape, grid->shapes)
        add_pending_rows(&file, grid, shape);
    sb_model_files files;
    SB_MUST(!o->axes.model || (sb_folder_read(o->axes.model, &files, error) &&
                               sb_spares_model("--out", file.path, &files, error)));
    struct stat status;
    const bool streamed = sb_is_standard_output(file.path) ||
                          (stat(file.path, &status) == 0 && !S_ISREG(status.st_mode));
    SB_MUST(streamed || (sb_output_claim(file.path, error) && sb_output_try(file.path, error)));
    if (!streamed && o->resume && stat(file.path, &status) == 0)
        resume(&file, o);
    int first = 0;
    SB_EACH (shape, grid->shapes) {
        shape->rows = (sb_rows){file.points.items + first, shape->points.count};
        first += shape->points.count;
    }
    return (sb_record){file, streamed, 0};
}

void sb_record_save(sb_record *record, bool last) {
    const double start = sb_now();
    if (!last && (record->streamed || start < record->next_save))
        return;
    sb_results_write(&record->file);
    if (record->file.points.count > LARGE_FILE_POINTS)
        record->next_save = start + 10 * (sb_now() - start);
}
