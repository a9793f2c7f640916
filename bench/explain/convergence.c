// `shapbench convergence`: the true error of each estimator against the time that it takes.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/common/cli.h"
#include "bench/common/flags.h"
#include "bench/common/statistics.h"
#include "bench/common/text.h"
#include "bench/results/fields.h"
#include "bench/results/results_file.h"
#include "host/clock.h"
#include "host/library/internal.h"
#include "host/model/files/files.h"
#include "host/output.h"

enum {
    SEEDS = 3,                  // that each point is measured with
    TRUTH_FACTOR = 8,           // the truth has this many times the pairs of the last point
    LEAST_STRATIFIED_PAIRS = 4, // a smaller budget would be raised
};

typedef struct {
    const char *model, *into;
    int samples, max_permutations;
    const sb_variant *variant; // null for auto
    uint64_t seed;
    sb_settings settings;
} convergence_flags;

typedef struct {
    const convergence_flags *flags;
    sb_results_file results;
    sb_rows rows;
    char *folder;
    sb_workload workload;
    shapbench_model *model;
    shapbench_sample *samples;
    sb_device *gpu; // or null
    shapbench_result *truth;
} study;

// One run on every sample, as `explain` would make it.
typedef struct {
    shapbench_result *result;
    const char *variant;
    sb_place device;
    double seconds; // without the set-up
} trial;

static bool estimate(const study *s, shapbench_sampling sampling, int pairs, uint64_t seed,
                     trial *t, sb_error *error) {
    const shapbench_settings settings = {.sampling = sampling,
                                         .seed = seed,
                                         .jobs = s->flags->settings.jobs,
                                         .n_permutations = pairs};
    const sb_request walks = {.variant =
                                  sampling == SHAPBENCH_STRATIFIED ? NULL : s->flags->variant,
                              .gpu = s->gpu,
                              .settings = s->flags->settings};
    shapbench_explainer *explainer = sb_explainer_open(s->model, &settings, &walks, error);
    sb_method method;
    *t = (trial){0};
    if (explainer && sb_estimator_prepare(sb_explainer_estimator(explainer), s->workload.seq_len,
                                          s->workload.samples, &method, error)) {
        shapbench_error fault;
        const double start = sb_now();
        t->result = shapbench_explain(explainer, s->samples, s->workload.samples, &fault);
        *t =
            (trial){t->result, method.variant, sb_place_of_device(method.device), sb_now() - start};
        if (!t->result)
            sb_error_import(&fault, error);
    }
    shapbench_explainer_free(explainer);
    return t->result != NULL;
}

// The mean over the samples of the squared relative error, less the part that is the truth's own.
static double squared_error(const study *s, const shapbench_result *result) {
    double sum = 0;
    int counted = 0;
    for (int sample = 0; sample < s->workload.samples; sample++) {
        const shapbench_explanation *truth = shapbench_result_at(s->truth, sample);
        const double *values = shapbench_result_at(result, sample)->values;
        double distance = 0, norm = 0;
        for (int j = 0; j < truth->n_tokens; j++) {
            distance += (values[j] - truth->values[j]) * (values[j] - truth->values[j]);
            norm += truth->values[j] * truth->values[j];
        }
        if (norm > 0) {
            sum += distance / norm - truth->relative_error * truth->relative_error;
            counted++;
        }
    }
    return counted ? sum / counted : 0;
}

static bool add_point(study *s, shapbench_sampling sampling, int pairs, sb_error *error) {
    static const sb_scheme schemes[] = {[SHAPBENCH_INDEPENDENT] = SB_ROWS_INDEPENDENT,
                                        [SHAPBENCH_LATIN] = SB_ROWS_LATIN,
                                        [SHAPBENCH_STRATIFIED] = SB_ROWS_STRATIFIED};
    const int samples = s->workload.samples;
    double times[SEEDS], squares = 0, evaluations = 0;
    trial t;
    for (int i = 0; i < SEEDS; i++) {
        if (!estimate(s, sampling, pairs, s->flags->seed + i, &t, error))
            return false;
        times[i] = t.seconds;
        squares += squared_error(s, t.result) / SEEDS;
        for (int sample = 0; sample < samples; sample++)
            evaluations += (double)shapbench_result_at(t.result, sample)->evaluations;
        shapbench_result_free(t.result);
    }
    sb_result *row = SB_PUSH(s->rows);
    *row = sb_result_blank();
    row->workload = sb_storable(basename(s->folder));
    row->variant = t.variant;
    row->device = t.device;
    row->sampling = schemes[sampling];
    row->axes[SB_PERMUTATIONS] = pairs;
    row->evaluations = round(evaluations / SEEDS / samples);
    row->seconds = sb_quantile(times, SEEDS, 0.5) / samples;
    row->relative_error = sqrt(fmax(squares, 0));
    printf("%-12s %7d %14.3f %14.2f%%\n", sb_sampling_names[sampling], pairs, 1e3 * row->seconds,
           100 * row->relative_error);
    return true;
}

// Walks are judged by Latin squares, and stratified sampling by itself, since walks would take
// hundreds of times as long to be as close. Each truth has a seed that no point uses.
static bool measure(study *s, sb_error *error) {
    const int length = s->workload.seq_len;
    const int last = (int)fmax(s->flags->max_permutations, length);
    const int truth_pairs = (int)sb_round_up((size_t)TRUTH_FACTOR * last, length);
    trial latin, stratified;
    if (!estimate(s, SHAPBENCH_LATIN, truth_pairs, s->flags->seed + SEEDS, &latin, error))
        return false;
    s->truth = latin.result;
    fprintf(stderr, "Measuring %s with %s on %s, against %d pairs\n",
            sb_plural(s->workload.samples, "sample"), latin.variant, sb_place_names[latin.device],
            truth_pairs);
    printf("%-12s %7s %14s %15s\n", "sampling", "pairs", "ms a sample", "relative error");
    bool ok = true;
    for (int pairs = 1; ok && pairs <= last; pairs *= 2)
        ok = add_point(s, SHAPBENCH_INDEPENDENT, pairs, error);
    for (int pairs = length; ok && pairs <= last; pairs *= 2)
        ok = add_point(s, SHAPBENCH_LATIN, pairs, error);
    if (!ok ||
        !estimate(s, SHAPBENCH_STRATIFIED, truth_pairs, s->flags->seed + SEEDS, &stratified, error))
        return false;
    shapbench_result_free(s->truth);
    s->truth = stratified.result;
    // Once every sample is exact, a larger budget would repeat the same point.
    for (int pairs = LEAST_STRATIFIED_PAIRS; ok && pairs <= last; pairs *= 2) {
        ok = add_point(s, SHAPBENCH_STRATIFIED, pairs, error);
        if (ok && s->rows.items[s->rows.count - 1].relative_error == 0)
            break;
    }
    return ok;
}

static bool prepare(study *s, sb_error *error) {
    const convergence_flags *flags = s->flags;
    const sb_workload *workload = &s->workload;
    if (!sb_workload_read_up_to(flags->model, flags->samples, &s->workload, error) ||
        !(s->samples = sb_calloc(workload->samples, sizeof *s->samples, error)))
        return false;
    for (size_t i = 0; i < (size_t)workload->samples; i++)
        s->samples[i] = (shapbench_sample){.token_ids = workload->tokens + i * workload->seq_len,
                                           .n_tokens = workload->seq_len};
    const sb_network network = sb_network_of(&workload->model);
    shapbench_error fault;
    if (!(s->model = shapbench_model_new(&network, &fault)))
        return sb_fail(error, SB_BAD_INPUT, "%s", fault.message);
    if (!flags->variant || flags->variant->gpu)
        s->gpu = sb_cuda_open(error);
    if (flags->variant && flags->variant->gpu && !s->gpu)
        return sb_fail(error, SB_BAD_INPUT, "%s needs a GPU here: the emulator is never timed",
                       flags->variant->name);
    s->folder = realpath(flags->model, NULL);
    return s->folder || sb_fail(error, SB_BAD_INPUT, "cannot find the folder '%s'", flags->model);
}

// Also tries the path, so that a read-only file or a folder of shards fails before any work.
static bool read_results(study *s, sb_error *error) {
    const char *path = s->flags->into;
    return sb_output_claim(path, error) && sb_results_read(path, &s->results, error) &&
           sb_output_try(path, error);
}

// The new rows replace those of the same workload and variant, and its stratified ones.
static bool write_results(study *s, sb_error *error) {
    const sb_rows old = s->results.convergence;
    s->results.convergence = (sb_rows){0};
    SB_EACH (row, old)
        if (strcmp(row->workload, s->rows.items->workload) != 0 ||
            (strcmp(row->variant, s->rows.items->variant) != 0 &&
             row->sampling != SB_ROWS_STRATIFIED))
            *SB_PUSH(s->results.convergence) = *row;
    SB_EACH (row, s->rows)
        *SB_PUSH(s->results.convergence) = *row;
    return sb_results_write(&s->results, error);
}

static int convergence_main(void) {
    convergence_flags flags = {
        .samples = 4, .max_permutations = 1024, .settings = {.threads = SB_DEFAULT_THREADS}};
    const char *variant = "auto";
    const sb_flag table[] = {
        {"model", "DIR", "The model folder", sb_read_text, .to = &flags.model},
        {"into", "FILE", "A results file to add the rows to", sb_read_text, .to = &flags.into},
        {"samples", "N", "Use at most the first N samples (default %d)", sb_read_int,
         &flags.samples, .range = {1, 1024}},
        {"max-permutations", "P", "Double the pairs up to P (default %d)", sb_read_int,
         &flags.max_permutations, .range = {1, SB_MAX_SEQ_LEN}},
        {"variant", "NAME", "The kernel (default auto)", sb_read_text, .to = &variant},
        {"seed", "N", "The first seed of the orders (default 0)", sb_read_seed, .to = &flags.seed},
        {"jobs", "N", "CPU worker threads (default: one for each core)", sb_read_jobs,
         .to = &flags.settings.jobs},
    };
    sb_add_flags(table);
    sb_parse_flags();
    flags.variant = strcmp(variant, "auto") ? sb_variant_in("--variant", variant) : NULL;
    if (!flags.model)
        sb_misuse("--model is missing");
    study s = {.flags = &flags};
    sb_error error;
    const bool ok = (!flags.into || read_results(&s, &error)) && prepare(&s, &error) &&
                    measure(&s, &error) && (!flags.into || write_results(&s, &error));
    free(s.folder);
    free(s.samples);
    shapbench_result_free(s.truth);
    shapbench_model_free(s.model);
    sb_device_close(s.gpu);
    sb_workload_free(&s.workload);
    return ok ? SB_EXIT_OK : sb_report(&error);
}

const sb_command sb_command_convergence = {
    "convergence", "Error against time, for each sampling", convergence_main,
    .help = "Measures the relative L2 error of each --sampling of `explain` against time, for "
            "`plot` to draw.\vExample:\n"
            "  shapbench convergence --model DIR --into results/latest.json"};
