#include "bench/sweep/grid.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/kernel/kernels.h"
#include "bench/results/fields.h"
#include "bench/sweep/budget.h"
#include "host/model/files/files.h"
#include "host/verify/devices.h"

enum { MAX_POINTS = 50000, MAX_SAMPLE_TOKENS = 1 << 28 };

#define LIST(type, ...)                                                                            \
    { (type[]){__VA_ARGS__}, SB_LENGTH(((type[]){__VA_ARGS__})) }
#define INTS(...) LIST(int, __VA_ARGS__)
#define SEQ_LENS INTS(16, 32, 64, 128, 256, 512, 1024, 2048, 4096)
#define PERMUTATIONS INTS(1, 2, 4, 8, 10, 16, 32, 64, 128, 256, 512)
#define THREADS INTS(SB_BLOCK_SIZES)
#define HEADLINE .seq_lens = INTS(128), .permutations = INTS(129)

enum { DEFAULT = 1, FULL = 2, SHORT = 4, PROFILE = 8 };
const char *const sb_presets[] = {"default", "full", "short", "profile", NULL};

enum { FEATURED = 1, TRACED = 2, GPU_ONLY = 4 };

// A preset is the union of its rows. An axis that a row leaves out has its default. The most
// telling shapes come first, since a sweep may be cut short.
static const struct {
    unsigned presets;
    unsigned traits;
    sb_axes axes;
} preset_rows[] = {
    {DEFAULT | FULL | SHORT | PROFILE, FEATURED | TRACED, {HEADLINE}},
    {DEFAULT | FULL, GPU_ONLY, {HEADLINE, .threads = INTS(64, 256)}},
    {DEFAULT | FULL | SHORT, GPU_ONLY, {HEADLINE, .samples = INTS(256)}},
    {DEFAULT | FULL | SHORT, FEATURED | TRACED, {.threads = THREADS}},
    {DEFAULT | FULL | SHORT, TRACED, {.workloads = LIST(const char *, "linear", "wide")}},
    {DEFAULT, 0, {.permutations = PERMUTATIONS}},
    {DEFAULT, 0, {.seq_lens = SEQ_LENS}},
    {SHORT, 0, {.permutations = INTS(1, 64)}},
    {SHORT, 0, {.seq_lens = INTS(16, 256, 1024)}},
    {FULL,
     0,
     {.workloads = LIST(const char *, "pooled", "linear", "wide"),
      .seq_lens = SEQ_LENS,
      .permutations = PERMUTATIONS,
      .threads = THREADS}},
};

// Kernels are free to ignore --threads, and a point says what is launched.
static int launched_threads(const sb_point *point, const sb_problem *problem, const sb_gpu *gpu) {
    const sb_variant *variant = point->variant;
    const sb_target target = sb_needs_ptx(variant) ? SB_TARGET_PTX : SB_TARGET_EMU;
    const sb_settings settings = sb_point_settings(point, 1);
    sb_plan plan;
    sb_error refusal;
    if (!variant->gpu || (variant->outside && variant->outside->failure))
        return 0;
    if (!sb_plan_make(variant, target, gpu, problem, &settings, &plan, &refusal))
        return point->threads;
    return plan.n_launches ? plan.launches[plan.main_launch].threads : 0;
}

static bool add_point(sb_grid *grid, sb_grid_shape *shape, sb_point point, sb_error *error) {
    for (const sb_point *p = shape->points; p < shape->points + shape->n_points; p++)
        if (p->variant == point.variant && p->launched == point.launched && p->tile == point.tile)
            return true;
    if (++grid->n_points > MAX_POINTS)
        return sb_fail(error, SB_BAD_INPUT, "a sweep takes at most %d points", MAX_POINTS);
    *(sb_point *)sb_push(&shape->points, &shape->n_points, sizeof point) = point;
    return true;
}

static sb_grid_shape *find_or_add(sb_grid *grid, sb_grid_shape wanted, sb_error *error) {
    for (sb_grid_shape *s = grid->shapes; s < grid->shapes + grid->n_shapes; s++)
        if (s->seq_len == wanted.seq_len && s->n_permutations == wanted.n_permutations &&
            s->samples == wanted.samples && strcmp(s->workload, wanted.workload) == 0)
            return s;
    if ((size_t)wanted.samples * wanted.seq_len > MAX_SAMPLE_TOKENS) {
        sb_error_set(error, SB_BAD_INPUT, "--samples times --seq-len may be at most %d",
                     MAX_SAMPLE_TOKENS);
        return NULL;
    }
    return memcpy(sb_push(&grid->shapes, &grid->n_shapes, sizeof wanted), &wanted, sizeof wanted);
}

// `sizes` has the workload's model, which is all that a plan needs besides the shape.
static bool add_shape(sb_grid *grid, const sb_axes *axes, sb_grid_shape wanted, sb_problem sizes,
                      bool gpu_only, sb_error *error) {
    sb_model model;
    sizes = sb_problem_resized(sizes, wanted.seq_len, &model);
    sizes.n_permutations = wanted.n_permutations;
    sizes.samples = wanted.samples;
    for (int v = 0; v < axes->variants.count; v++) {
        const sb_variant *variant = sb_variant_at(axes->variants.items[v]);
        if (gpu_only && !variant->gpu)
            continue;
        sb_grid_shape *shape = find_or_add(grid, wanted, error);
        if (!shape)
            return false;
        const bool has_tiles = variant->gpu && sb_variant_info(variant)->tiles[0];
        for (int t = 0; t < axes->threads.count; t++)
            for (int k = 0; k < axes->tiles.count; k++) {
                sb_point point = {variant, variant->gpu ? axes->threads.items[t] : 0,
                                  has_tiles ? axes->tiles.items[k] : 0, 0};
                point.launched = launched_threads(&point, &sizes, &axes->gpu);
                if (!add_point(grid, shape, point, error))
                    return false;
            }
    }
    return true;
}

static void default_to(sb_ints *list, int value) {
    if (!list->count)
        *SB_PUSH(*list) = value;
}

// `kind` has the flags that the shapes share.
static bool add_product(sb_grid *grid, sb_axes axes, sb_grid_shape kind, bool gpu_only,
                        sb_error *error) {
    if (!axes.workloads.count && !axes.model)
        *SB_PUSH(axes.workloads) = SB_DEFAULT_WORKLOAD;
    default_to(&axes.seq_lens, SB_DEFAULT_SEQ_LEN);
    default_to(&axes.permutations, SB_DEFAULT_PERMUTATIONS);
    default_to(&axes.threads, SB_DEFAULT_THREADS);
    default_to(&axes.samples, SB_DEFAULT_SAMPLES);
    default_to(&axes.tiles, 0);
    bool ok = true;
    // The model folder comes after the seeded workloads, and has one length.
    for (int w = 0; ok && w < axes.workloads.count + (axes.model != NULL); w++) {
        sb_grid_shape shape = kind;
        shape.from_model = w == axes.workloads.count;
        shape.workload = shape.from_model ? grid->model_name : axes.workloads.items[w];
        shape.seq_len = shape.n_permutations = shape.samples = 1;
        sb_workload seeded;
        sb_problem sizes;
        ok = sb_grid_problem(grid, &shape, &seeded, &sizes, error);
        for (int l = 0; l < (shape.from_model ? 1 : axes.seq_lens.count); l++)
            for (int p = 0; p < axes.permutations.count; p++)
                for (int n = 0; ok && n < axes.samples.count; n++) {
                    shape.seq_len = shape.from_model ? grid->model.seq_len : axes.seq_lens.items[l];
                    shape.n_permutations = axes.permutations.items[p];
                    shape.samples = axes.samples.items[n];
                    ok = add_shape(grid, &axes, shape, sizes, gpu_only, error);
                }
        sb_workload_free(&seeded);
    }
    return ok;
}

// A folder's name stands for its workload, made safe for a terminal and distinct from the seeded
// ones.
static void name_model(const char *folder, sb_grid *grid) {
    char path[PATH_MAX];
    const char *text = sb_storable(realpath(folder, path) ? strrchr(path, '/') + 1 : folder);
    sb_recipe recipe;
    sb_error unused;
    char *name = (char *)sb_format("%s%s", *text ? text : "model",
                                   sb_recipe_named(text, 1, 1, &recipe, &unused) ? "-model" : "");
    for (char *c = name; *c; c++)
        *c = (unsigned char)*c < ' ' || *c == 0x7f ? '?' : *c;
    grid->model_name = name;
}

static bool read_model(const sb_axes *axes, sb_grid *grid, sb_error *error) {
    int samples = 1;
    for (int i = 0; i < axes->samples.count; i++)
        samples = axes->samples.items[i] > samples ? axes->samples.items[i] : samples;
    if (!sb_workload_read(axes->model, samples, &grid->model, error))
        return false;
    name_model(axes->model, grid);
    for (int i = 0; !axes->workloads.count && i < axes->seq_lens.count; i++)
        if (axes->seq_lens.items[i] != grid->model.seq_len)
            return sb_fail(error, SB_BAD_INPUT,
                           "--seq-len %d does not apply to --model, whose samples have %d tokens",
                           axes->seq_lens.items[i], grid->model.seq_len);
    return true;
}

static bool add_preset(sb_grid *grid, const sb_axes *axes, sb_error *error) {
    if (axes->workloads.count || axes->seq_lens.count || axes->permutations.count ||
        axes->threads.count || axes->samples.count)
        return sb_fail(error, SB_BAD_INPUT,
                       "--preset sets --workload, --seq-len, --n-permutations, --threads and "
                       "--samples itself; give either it or them");
    for (size_t i = 0; i < sizeof preset_rows / sizeof *preset_rows; i++) {
        sb_axes row = preset_rows[i].axes;
        row.variants = axes->variants;
        row.tiles = axes->tiles;
        row.gpu = axes->gpu;
        const unsigned traits = preset_rows[i].traits;
        const sb_grid_shape kind = {.featured = traits & FEATURED, .traced = traits & TRACED};
        if (preset_rows[i].presets & 1u << axes->preset &&
            !add_product(grid, row, kind, traits & GPU_ONLY, error))
            return false;
    }
    sb_axes model = *axes;
    model.permutations = (sb_ints)INTS(129);
    return !axes->model || add_product(grid, model, (sb_grid_shape){0}, false, error);
}

bool sb_grid_make(const sb_axes *axes, sb_grid *grid, sb_error *error) {
    *grid = (sb_grid){0};
    return (!axes->model || read_model(axes, grid, error)) &&
           sb_kernels_build(sb_device_is_emulated(axes->device) ? "ptx" : axes->device, &axes->gpu,
                            false, error) &&
           (axes->preset >= 0
                ? add_preset(grid, axes, error)
                : add_product(grid, *axes, (sb_grid_shape){.featured = true, .traced = true}, false,
                              error));
}

// Whole shapes are dealt out where there are enough, so that rivals are timed on the same machine.
void sb_grid_keep_shard(sb_grid *grid, int shard, int shards) {
    const bool by_shape = grid->n_shapes >= shards;
    int kept_shapes = 0, number = 0;
    grid->n_points = 0;
    for (int s = 0; s < grid->n_shapes; s++) {
        sb_grid_shape shape = grid->shapes[s];
        int kept = 0;
        for (int p = 0; p < shape.n_points; p++)
            if ((by_shape ? s : number++) % shards == shard)
                shape.points[kept++] = shape.points[p];
        grid->n_points += shape.n_points = kept;
        if (kept)
            grid->shapes[kept_shapes++] = shape;
    }
    grid->n_shapes = kept_shapes;
}

void sb_grid_free(sb_grid *grid) {
    sb_workload_free(&grid->model);
    *grid = (sb_grid){0};
}

bool sb_grid_problem(const sb_grid *grid, const sb_grid_shape *shape, sb_workload *seeded,
                     sb_problem *problem, sb_error *error) {
    sb_recipe recipe;
    *seeded = (sb_workload){0};
    if (!shape->from_model &&
        (!sb_recipe_named(shape->workload, shape->seq_len, shape->samples, &recipe, error) ||
         !sb_workload_make(&recipe, seeded, error)))
        return false;
    *problem =
        sb_workload_problem(shape->from_model ? &grid->model : seeded, shape->n_permutations);
    problem->samples = shape->samples;
    return true;
}

const char *sb_point_name(const sb_grid_shape *shape, const sb_point *point) {
    const sb_variant *variant = point->variant;
    return sb_format("%s/%s/seq_len:%d/n_permutations:%d%s/samples:%d%s%s", variant->name,
                     shape->workload, shape->seq_len, shape->n_permutations,
                     point->launched ? sb_format("/threads:%d", point->launched) : "",
                     shape->samples, point->tile ? sb_format("/tile:%d", point->tile) : "",
                     sb_variant_label(variant) + strlen(variant->name));
}

const char *sb_shape_title(const sb_grid_shape *shape) {
    return sb_format("%s, seq_len %d, n_permutations %d, samples %d", shape->workload,
                     shape->seq_len, shape->n_permutations, shape->samples);
}

sb_result sb_point_identity(const sb_grid_shape *shape, const sb_point *point) {
    sb_result row = sb_result_blank();
    row.name = sb_point_name(shape, point);
    row.variant = point->variant->name;
    row.workload = shape->workload;
    row.axes[SB_SAMPLES] = shape->samples;
    row.axes[SB_SEQ_LEN] = shape->seq_len;
    row.axes[SB_PERMUTATIONS] = shape->n_permutations;
    row.axes[SB_THREADS] = point->launched;
    row.tile = point->tile;
    const sb_outside *outside = point->variant->outside;
    if (!outside)
        return row;
    for (int i = 0; i < outside->n_defines; i++)
        *SB_PUSH(row.defines) = outside->defines[i];
    row.kernel_file = outside->file;
    row.kernel_hash = outside->sha256;
    row.kernel_build = outside->build_hash;
    row.kernel_commit = outside->commit ? outside->commit : "";
    row.loose_tolerance = outside->tolerance ? outside->tolerance : NAN;
    return row;
}
