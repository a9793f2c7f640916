#include "bench/figures/figure.h"

sb_figure_value sb_text_value(const char *text) {
    return (sb_figure_value){.text = sb_format("%s", text)};
}

sb_figure_value sb_number_value(double number) {
    return (sb_figure_value){.number = number};
}

int sb_figure_add(sb_figure *figure, const char *name, bool is_list, sb_figure_value value) {
    sb_figure_variable *found = NULL;
    SB_EACH (variable, figure->variables)
        found = is_list && strcmp(variable->name, name) == 0 ? variable : found;
    if (!found)
        *(found = SB_PUSH(figure->variables)) = (sb_figure_variable){name, .is_list = is_list};
    *SB_PUSH(found->values) = value;
    return found->values.count;
}

void sb_range_add(sb_range *range, double value) {
    range->min = fmin(range->min, value);
    range->max = fmax(range->max, value);
}

static void add_tick(sb_figure *figure, const char *axis, double at, sb_scale scale) {
    const char *word = scale == SB_LOG_TIME ? sb_time_text(at) : sb_number_text(at);
    sb_put(figure, sb_format("%s_ticks.at", axis), at);
    sb_put(figure, sb_format("%s_ticks.text", axis), word);
}

static void add_even_ticks(sb_figure *figure, const char *axis, sb_range range, sb_scale scale) {
    const double rough = (range.max - range.min) / 5.5, power = pow(10, floor(log10(rough)));
    const double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2);
    for (int i = (int)ceil(range.min / step); i * step <= range.max; i++)
        add_tick(figure, axis, i * step, scale);
}

static void add_log_ticks(sb_figure *figure, const char *axis, sb_range range, sb_scale scale) {
    const double decades = log10(range.max / range.min);
    const int stride = (int)ceil(decades / 9);
    for (int power = (int)floor(log10(range.min)); power <= log10(range.max); power += stride) {
        for (int i = 0; i < (decades < 3 ? 3 : 1); i++) {
            const double at = (const double[]){1, 2, 5}[i] * pow(10, power);
            if (at >= range.min && at <= range.max)
                add_tick(figure, axis, at, scale);
        }
    }
}

sb_range sb_set_axis(sb_figure *figure, const char *axis, const char *label, sb_scale scale,
                     sb_range range) {
    if (scale == SB_LINEAR) {
        range = (sb_range){0, 1.03 * range.max};
    } else {
        const double margin = fmax(pow(range.max / range.min, 0.05), 1.05);
        range = (sb_range){range.min / margin, range.max * margin};
    }
    if (scale == SB_LINEAR || (scale != SB_LOG_BARE && range.max < 6 * range.min))
        add_even_ticks(figure, axis, range, scale);
    else if (scale != SB_LOG_BARE)
        add_log_ticks(figure, axis, range, scale);
    sb_set(figure, sb_format("%s_label", axis),
           sb_format("%s%s", label, scale == SB_LINEAR ? "" : ", log scale"));
    sb_set(figure, sb_format("%s_log", axis), scale != SB_LINEAR);
    sb_set(figure, sb_format("%s_min", axis), range.min);
    sb_set(figure, sb_format("%s_max", axis), range.max);
    return range;
}

// Okabe and Ito's colours without their yellow, and four of Paul Tol's. The markers are gnuplot's
// point types. The two counts share no factor, so 143 variants get 143 different pairs.
static const int colours[] = {0x000000, 0xE69F00, 0x56B4E9, 0x009E73, 0xCC79A7, 0x999933,
                              0x0072B2, 0xD55E00, 0x332288, 0x882255, 0x44AA99};
static const int markers[] = {2, 5, 7, 9, 11, 13, 3, 8, 12, 10, 1, 4, 15};
enum {
    COLOURS = sizeof colours / sizeof *colours,
    MARKERS = sizeof markers / sizeof *markers,
    TABLE_STYLES = 32, // the rest go to names that the table lacks
    PEER_GREY = 0x777777,
    GREY = 0x999999,
    OPEN_CIRCLE = 6,
};

void sb_put_style(sb_figure *figure, const char *list, const sb_result *point) {
    uint32_t hash = 2166136261u; // FNV-1a
    for (const char *c = point ? point->variant : ""; *c; c++)
        hash = (hash ^ (unsigned char)*c) * 16777619u;
    const uint32_t style = point && point->rank < sb_n_variants
                               ? (uint32_t)point->rank
                               : TABLE_STYLES + hash % (COLOURS * MARKERS - TABLE_STYLES);
    sb_put(figure, sb_format("%s.colour", list),
           !point        ? GREY
           : point->peer ? PEER_GREY
                         : colours[style % COLOURS]);
    sb_put(figure, sb_format("%s.marker", list), point ? markers[style % MARKERS] : OPEN_CIRCLE);
}

void sb_figure_note_flags(sb_figure *figure, unsigned flags) {
    static const char *const notes[] = {NULL, "A ring marks a noisy point.",
                                        "A frame marks a throttled point.",
                                        "A ring marks a noisy point, and a frame a throttled one."};
    if (flags & SB_MARKED_FLAGS)
        sb_figure_note(figure, "%s", notes[flags & SB_MARKED_FLAGS]);
}

const char *sb_file_tag(const sb_results *results, int file) {
    return results->n_files > 1 ? sb_format("[%d] ", file + 1) : "";
}

sb_gpu sb_modelled_gpu_of(const sb_results *results, const sb_result *point) {
    const sb_context *context = sb_context_of(results, point->file);
    sb_gpu gpu = {0};
    sb_error unknown;
    sb_gpu_named(sb_format("sm_%d", point->cost->arch), &gpu, &unknown);
    if (*context->gpu)
        snprintf(gpu.name, sizeof gpu.name, "%s", sb_clip(context->gpu, 23));
    gpu.sms = context->sms ? context->sms : gpu.sms;
    return gpu;
}

const char *sb_modelled_text(const sb_results *results, const sb_result *point) {
    const sb_gpu gpu = sb_modelled_gpu_of(results, point);
    return *gpu.name ? sb_format("sm_%d (%s)", point->cost->arch, gpu.name)
                     : sb_format("sm_%d", point->cost->arch);
}

void sb_figure_credit(sb_figure *figure, const sb_results *results, const sb_result *point,
                      sb_source source) {
    sb_figure_credit_as(figure, sb_file_tag(results, point->file), results, point, source);
}

void sb_figure_credit_as(sb_figure *figure, const char *tag, const sb_results *results,
                         const sb_result *point, sb_source source) {
    const sb_context *context = sb_context_of(results, point->file);
    const char *credit = tag;
    if (source == SB_MEASURED) {
        sb_append(&credit, "Measured on %s", sb_hardware_text(results, point->file, point->gpu));
        if (point->jobs && !point->gpu)
            sb_append(&credit, " with --jobs %d", point->jobs);
        figure->doubtful |= point->doubtful;
    } else if (source == SB_ESTIMATED || source == SB_COUNTED_IN_PTX) {
        sb_append(&credit, "%s for %s",
                  source == SB_ESTIMATED ? "Estimated, not timed," : "Counted in the PTX",
                  sb_modelled_text(results, point));
        if (*context->nvcc)
            sb_append(&credit, " with nvcc %s", sb_clip(context->nvcc, 16));
        figure->estimated |= source == SB_ESTIMATED;
    } else if (source == SB_CALCULATED) {
        sb_append(&credit, "Calculated for %s", sb_clip(context->arch, 16));
        if (*context->gpu)
            sb_append(&credit, " (%s)", sb_hardware_text(results, point->file, true));
        if (*context->nvcc)
            sb_append(&credit, " with nvcc %s", sb_clip(context->nvcc, 16));
    } else {
        sb_append(&credit, "Counted by the emulator for sm_90: the source, not the hardware");
    }
    if (*context->commit)
        sb_append(&credit, "; commit %s", sb_clip(context->commit, 20));
    sb_append(&credit, ".");

    sb_index_of(&figure->credits, credit);
    const char **credits = figure->credits.items;
    for (int i = figure->credits.count - 1; i > 0 && strcmp(credits[i - 1], credits[i]) > 0; i--) {
        credits[i] = credits[i - 1];
        credits[i - 1] = credit;
    }
}
