// `shapbench explain`: feeds a data set to the library a batch at a time, and writes what it gives.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/common/text.h"
#include "bench/explain/fastest.h"
#include "bench/explain/flags.h"
#include "bench/kernel/kernels.h"
#include "host/clock.h"
#include "host/runtime/variants.h"
#include "host/verify/devices.h"

static const double noisy_error = 0.25;

// Everything that a run holds, so that one function frees it.
typedef struct {
    sb_explain_flags flags;
    sb_explain_run run;
    sb_inputs inputs;
    sb_destinations destinations;
    sb_device *gpu;
    shapbench_explainer *explainer;

    // One batch.
    int capacity;
    int32_t *tokens;
    shapbench_sample *samples;
    int *rows;

    int explained, unconverged; // samples
    double worst_error;
    double start, last_progress;
    bool line_open; // a terminal shows a line of progress
} session;

// A terminal's line is rewritten often; a log gets a new one now and then.
static bool show_progress(void *context, const sb_progress *progress) {
    session *s = context;
    const double now = sb_now();
    if (now - s->last_progress < 0.2)
        return true;
    const bool terminal = s->line_open = isatty(STDERR_FILENO);
    if (!terminal && now - s->last_progress < 2)
        return true;
    s->last_progress = now;
    fprintf(stderr, "%s%d of %d samples done, %d more at %" PRId64 " %s, %.0f s%s",
            terminal ? "\r" : "", s->explained + progress->finished, s->inputs.samples,
            progress->unfinished, progress->pairs ? progress->pairs : progress->evaluations,
            progress->pairs ? "pairs" : "evaluations", now - s->start, terminal ? "\033[K" : "\n");
    return true;
}

// Opens the device for GPU variants, if one may run. `auto` never takes an emulator for itself.
static bool open_gpu(session *s, sb_request *walks, sb_error *error) {
    const sb_variant *variant = s->flags.variant;
    const char *name = s->flags.input.device;
    const bool cuda = strcmp(name, "cuda") == 0;
    const sb_gpu emulated = sb_default_gpu();
    if (!sb_kernels_build(name, &emulated, false, error))
        return false;
    walks->gpu_only = variant ? variant->gpu : strcmp(name, "auto") != 0;
    if (walks->gpu_only)
        s->gpu = sb_device_open_for(variant, name, &emulated, false, error);
    else if ((!variant || cuda) && !(s->gpu = sb_cuda_open(error)) && !cuda &&
             error->cause == SB_GPU_UNUSABLE) {
        if (!sb_may_forgo_gpu(error, error))
            return false;
        sb_warn("%s", error->message);
    }
    if (s->gpu && *s->gpu->fallback)
        sb_warn("%s", s->gpu->fallback);
    walks->gpu = s->gpu;
    return s->gpu || !(walks->gpu_only || cuda);
}

static bool open_explainer(session *s, sb_error *error) {
    shapbench_settings *settings = &s->run.settings;
    const sb_inputs *inputs = &s->inputs;
    const sb_variant *last = sb_variant_at(sb_variant_count() - 1);
    if (last->outside && !s->flags.variant)
        sb_warn("to explain with the kernel of --kernel, add --variant %s", last->name);
    sb_model plain;
    if (!s->flags.sampling_settled && !sb_network_for_walks(inputs->network, &plain, error))
        settings->sampling = SHAPBENCH_STRATIFIED;
    if (inputs->orders)
        settings->n_permutations = inputs->n_orders;
    sb_request walks = {.orders = inputs->orders,
                        .order_length = inputs->dataset.seq_len,
                        .variant = s->flags.variant,
                        .settings = s->flags.input.settings,
                        .pick = sb_pick_fastest,
                        .progress = show_progress,
                        .context = s};
    return (settings->sampling == SHAPBENCH_STRATIFIED || open_gpu(s, &walks, error)) &&
           (s->explainer = sb_explainer_open(inputs->model, settings, &walks, error)) &&
           sb_estimator_prepare(sb_explainer_estimator(s->explainer), inputs->dataset.seq_len,
                                inputs->samples, &s->run.method, error);
}

static void announce(const session *s) {
    const sb_method *method = &s->run.method;
    const sb_device *device = method->device;
    const bool walks = s->run.settings.sampling != SHAPBENCH_STRATIFIED;
    if (walks && method->pairs != method->asked_pairs && !s->inputs.dataset.ragged)
        fprintf(stderr, "Rounded %d pairs up to %d: a whole Latin square has %d orders\n",
                method->asked_pairs, method->pairs, s->inputs.dataset.seq_len);
    fprintf(stderr, "Explaining %s with %s%s on %s (%s)\n", sb_plural(s->inputs.samples, "sample"),
            method->variant,
            !walks             ? " sampling"
            : s->flags.variant ? ""
                               : ", chosen by --variant auto,",
            device->name,
            !method->on_gpu                    ? sb_target_name(device->target)
            : device->target == SB_TARGET_CUDA ? device->gpu.name
                                               : "the emulator");
    if (!s->flags.variant && sb_variant_count() > sb_n_variants)
        sb_warn("to be sure of running the kernel of --kernel, name it with --variant");
}

static bool prepare(session *s, sb_error *error) {
    s->run = (sb_explain_run){
        .flags = &s->flags.input, .inputs = &s->inputs, .settings = s->flags.settings};
    if (!sb_inputs_open(&s->flags.input, &s->inputs, error) ||
        !sb_destinations_open(&s->destinations, s->flags.paths, s->flags.print, &s->run, error) ||
        !open_explainer(s, error))
        return false;
    announce(s);
    s->start = s->last_progress = sb_now();
    // With every output, a batch's results are that many times as large.
    const int targets = sb_estimator_targets(sb_explainer_estimator(s->explainer));
    s->capacity = (int)sb_ceil_div(s->run.method.capacity, sb_ceil_div(targets, 16));
    return (s->tokens = sb_calloc((size_t)s->capacity * s->inputs.dataset.seq_len,
                                  sizeof *s->tokens, error)) &&
           (s->samples = sb_calloc(s->capacity, sizeof *s->samples, error)) &&
           (s->rows = sb_calloc(s->capacity, sizeof *s->rows, error));
}

static bool read_batch(session *s, int count, sb_error *error) {
    const int length = s->inputs.dataset.seq_len;
    for (int i = 0; i < count; i++) {
        if (!sb_inputs_next(&s->flags.input, &s->inputs, s->tokens + (size_t)i * length,
                            &s->samples[i], &s->rows[i], error))
            return false;
        if (s->samples[i].n_tokens < length && (s->inputs.orders || s->flags.paths[SB_TO_ORDERS]))
            return sb_fail(error, SB_BAD_INPUT,
                           "a file of orders needs rows of one length, but sample %d has %d tokens "
                           "of %d",
                           s->rows[i], s->samples[i].n_tokens, length);
    }
    return true;
}

static bool write_batch(session *s, const shapbench_result *result, sb_error *error) {
    for (int i = 0, last_unconverged = -1; i < shapbench_result_count(result); i++) {
        const shapbench_explanation *x = shapbench_result_at(result, i);
        if (!sb_destinations_add(&s->destinations, &s->run, x, error))
            return false;
        s->run.written++;
        s->run.most_pairs = (int)fmax(s->run.most_pairs, x->n_permutations);
        s->worst_error = fmax(s->worst_error, x->relative_error);
        if (!x->converged && x->sample != last_unconverged) {
            last_unconverged = x->sample;
            s->unconverged++;
        }
    }
    return true;
}

static bool explain_batch(session *s, sb_error *error) {
    const int count = (int)fmin(s->capacity, s->inputs.samples - s->explained);
    shapbench_result *result = NULL;
    shapbench_error fault;
    sb_explainer_describe_batch(s->explainer, s->rows,
                                s->destinations.show_errors ? count
                                                            : SB_SAMPLES_SUMMARISED - s->explained);
    bool ok = read_batch(s, count, error) &&
              ((result = shapbench_explain(s->explainer, s->samples, count, &fault)) ||
               sb_error_import(&fault, error));
    if (s->line_open)
        fputs("\r\033[K", stderr);
    s->line_open = false;
    ok = ok && write_batch(s, result, error);
    s->explained += count;
    shapbench_result_free(result);
    for (int i = 0; i < count; i++) {
        free((void *)s->samples[i].text);
        free((void *)s->samples[i].spans);
        s->samples[i] = (shapbench_sample){0};
    }
    return ok;
}

static bool save_orders(const session *s, FILE *stream, sb_error *error) {
    const int pairs = s->run.most_pairs, length = s->inputs.dataset.seq_len;
    int32_t *order = s->tokens; // the last batch has no more use for them
    fprintf(stream, "%d %d\n", pairs, length);
    for (int p = 0; p < pairs && !ferror(stream); p++) {
        if (!sb_request_order(sb_explainer_request(s->explainer), length, p, order, error))
            return false;
        for (int step = 0; step < length; step++)
            fprintf(stream, "%d%c", order[step], step + 1 < length ? ' ' : '\n');
    }
    return true;
}

static bool finish(session *s, sb_error *error) {
    sb_destinations *destinations = &s->destinations;
    const sb_method *method = &s->run.method;
    FILE *orders = destinations->files[SB_TO_ORDERS].output.stream;
    const bool stratified = s->run.settings.sampling == SHAPBENCH_STRATIFIED;
    if ((orders && !save_orders(s, orders, error)) ||
        !sb_destinations_commit(destinations, &s->run, error))
        return false;
    if (s->worst_error > noisy_error && !method->max_error && !s->inputs.orders)
        fprintf(destinations->reader, "These values are noisy. For better ones, use %s\n",
                stratified ? "--max-error 0.01" : "--sampling stratified");
    fflush(destinations->reader);
    if (s->inputs.texts.stale)
        sb_warn(
            "%s does not match its data set, so some samples show tokens in place of their text",
            s->inputs.texts.path);
    if (s->unconverged)
        sb_warn(
            "%d of %d samples reached the cap of %d pairs%s, or the limit of float32's precision, "
            "before --max-error %g was met; --max-permutations raises the cap",
            s->unconverged, s->explained, method->max_permutations, stratified ? "' worth" : "",
            method->max_error);
    fprintf(stderr, "Wrote %s to %s\n", sb_plural(s->explained, "sample"),
            sb_is_standard_output(destinations->path) ? "standard output" : destinations->path);
    return true;
}

static int explain_main(void) {
    session s = {0};
    sb_error error;
    sb_explain_flags_parse(&s.flags);
    bool ok = prepare(&s, &error);
    while (ok && s.explained < s.inputs.samples && !sb_destinations_failed(&s.destinations))
        ok = explain_batch(&s, &error);
    ok = ok && finish(&s, &error);
    free(s.tokens);
    free(s.samples);
    free(s.rows);
    shapbench_explainer_free(s.explainer);
    sb_device_close(s.gpu);
    sb_destinations_close(&s.destinations);
    sb_inputs_free(&s.inputs);
    return ok ? SB_EXIT_OK : sb_report(&error);
}

const sb_command sb_command_explain = {
    "explain", "Attributions for real input", explain_main,
    .help = "Attributes a model's output to the tokens of its input, and says how far to trust "
            "the values.\vExamples:\n"
            "  shapbench explain --model DIR --sampling stratified --out review.html\n"
            "  shapbench explain --model DIR --sample all --target predicted \\\n"
            "      --output probability --words words.csv --overall words.svg\n"
            "  shapbench explain --weights W.txt --dataset D.txt --embeddings E.txt --out -"};
