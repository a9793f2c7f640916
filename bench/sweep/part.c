// With no GPU, a kernel from outside the tree must still be right before it is ranked.
#include "bench/common/text.h"
#include "bench/sweep/serve.h"
#include "host/verify/ptx/device.h"
#include "host/verify/verdict.h"

static const double most_flop = 2.5e7;
enum { LEAST_SEQ_LEN = 8 };

// Two samples and two pairs show a wrong stride. The length gives way last, since tiles hang on it.
static sb_problem part_of(const sb_problem *whole, sb_model *model) {
    sb_problem part = sb_problem_resized(*whole, whole->seq_len, model);
    part.samples = whole->samples > 1 ? 2 : 1;
    part.n_permutations = whole->n_permutations > 1 ? 2 : 1;
    if (sb_useful_flop(&part) > most_flop)
        part.n_permutations = 1;
    if (sb_useful_flop(&part) > most_flop)
        part.samples = 1;
    while (sb_useful_flop(&part) > most_flop && part.seq_len >= 2 * LEAST_SEQ_LEN)
        part = sb_problem_resized(part, part.seq_len / 2, model);
    return part;
}

bool sb_check_part(const sb_gpu *gpu, const sb_point *point, const sb_problem *problem,
                   sb_result *row, sb_error *error) {
    sb_device *ptx = sb_ptx_open(gpu, true, error);
    if (!ptx)
        return false;
    const sb_settings settings = sb_point_settings(point, 1);
    sb_model model;
    sb_problem part = part_of(problem, &model);
    sb_run *run = sb_run_open(ptx, point->variant, &part, &settings, error);
    if (!run && error->cause == SB_DOES_NOT_FIT) { // it takes the whole, but not this part
        part = *problem;
        run = sb_run_open(ptx, point->variant, &part, &settings, error);
    }
    sb_expected expected = {0};
    bool ok = run && sb_expected_make(&part, 1, &expected, error);
    if (ok) {
        row->tolerance = sb_loosen_for(point->variant, &expected);
        ok = sb_run_check(run, &expected, &row->max_error, error);
    }
    if (ok || error->cause == SB_WRONG)
        row->checked = sb_format("on ptx, at seq_len %d, n_permutations %d, %s", part.seq_len,
                                 part.n_permutations, sb_plural(part.samples, "sample"));
    sb_run_close(run);
    sb_device_close(ptx);
    sb_expected_free(&expected);
    return ok;
}
