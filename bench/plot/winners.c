// The map of the fastest variant over seq_len and n_permutations.
#include "bench/figures/gnuplot.h"
#include "bench/plot/entries.h"
#include "bench/plot/plot.h"

enum { CELL_HEIGHT = 46, MAX_COLUMNS = 16 };

typedef SB_LIST(int) sizes;

// The place of `value`, from 1, in an ascending list that gains it if it is new.
static int place_of(sizes *values, int value) {
    int at = 0;
    while (at < values->count && values->items[at] < value)
        at++;
    if (at == values->count || values->items[at] != value) {
        SB_PUSH(*values);
        memmove(values->items + at + 1, values->items + at, (values->count - 1 - at) * sizeof(int));
        values->items[at] = value;
    }
    return at + 1;
}

// The number of samples that the most shapes were timed with, or 0 if none has two shapes.
static int choose_samples(sb_span workload, sb_entrants entrants) {
    int best = 0, best_count = 1, samples = 0, count = 0;
    for (sb_span shape = {0}; sb_next_group(workload, SB_BY_SHAPE, &shape);) {
        if (!sb_winner(shape, entrants))
            continue;
        count = shape.begin->axes[SB_SAMPLES] == samples ? count + 1 : 1;
        samples = shape.begin->axes[SB_SAMPLES];
        if (count > best_count) {
            best = samples;
            best_count = count;
        }
    }
    return best;
}

static void add_cell(sb_figure *figure, sb_span shape, const sb_result *winner, sb_lines *legend) {
    const sb_result *second = sb_runner_up(shape, winner);
    const int threads = winner->axes[SB_THREADS], known = legend->count;
    sb_put_style(figure, "cells", winner);
    sb_put(figure, "cells.threads", threads ? sb_format("%d", threads) : "");
    sb_put(figure, "cells.lead",
           !second ? "alone"
           : sb_within_noise(winner, second)
               ? "tie"
               : sb_format("%s×", sb_number_text(second->median / winner->median)));
    const char *label = sb_format("%s%s", sb_clip(winner->variant, sb_is_loose(winner) ? 12 : 20),
                                  sb_is_loose(winner) ? " (loose)" : "");
    if (sb_index_of(legend, label) == known) {
        sb_put_style(figure, "legend", winner);
        sb_put(figure, "legend.label", label);
    }
}

static void draw_map(const sb_results *results, sb_gallery *gallery, sb_span workload,
                     sb_entrants entrants) {
    const int samples = choose_samples(workload, entrants);
    if (!samples)
        return;
    sb_figure figure = {.title = sb_format("The fastest %s variant", entrants.gpu ? "GPU" : "CPU")};
    sizes lengths = {0}, pairs = {0};
    sb_lines legend = {0};
    int cells = 0;
    for (int pass = 0; pass < 2; pass++) { // the axes must be whole before a cell is placed
        for (sb_span shape = {0}; sb_next_group(workload, SB_BY_SHAPE, &shape);) {
            const sb_result *winner = sb_winner(shape, entrants);
            if (!winner || winner->axes[SB_SAMPLES] != samples)
                continue;
            const int column = place_of(&lengths, winner->axes[SB_SEQ_LEN]);
            const int row = place_of(&pairs, winner->axes[SB_PERMUTATIONS]);
            if (!pass)
                continue;
            cells = sb_put(&figure, "cells.column", column);
            sb_put(&figure, "cells.row", row);
            add_cell(&figure, shape, winner, &legend);
            sb_figure_credit(&figure, results, winner, SB_MEASURED);
        }
    }
    // A row, or a grid that is mostly empty, says no more than the curves along it.
    if (cells < lengths.count + pairs.count || 2 * cells <= lengths.count * pairs.count)
        return;
    sb_figure_note(&figure, "Slice: %s, %s. Blank cells were not timed, or not on a quiet machine.",
                   sb_name_text(workload.begin->workload), sb_plural(samples, "sample"));
    const bool roomy = lengths.count <= MAX_COLUMNS;
    if (roomy)
        sb_figure_note(&figure,
                       "A cell gives %sthe winner's lead over the next variant; in a tie their "
                       "spreads overlap.",
                       entrants.gpu ? "the fastest block size and " : "");
    SB_EACH (length, lengths)
        sb_put(&figure, "lengths", *length);
    SB_EACH (count, pairs)
        sb_put(&figure, "pairs", *count);
    sb_set(&figure, "roomy", roomy);
    figure.height = 60 + CELL_HEIGHT * (pairs.count > 4 ? pairs.count : 4);
    sb_gallery_draw(gallery, entrants.gpu ? "winners-gpu" : "winners-cpu", workload.begin->workload,
                    &figure, sb_script_map);
}

void sb_draw_winners(const sb_results *results, sb_gallery *gallery) {
    for (int gpu = 1; gpu >= 0; gpu--)
        for (sb_span workload = {0}; sb_next_group(results->points, SB_BY_WORKLOAD, &workload);)
            for (int file = 0; file < results->n_files; file++)
                draw_map(results, gallery, workload, (sb_entrants){file, .gpu = gpu});
}
