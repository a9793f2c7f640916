#include "bench/check/rows.h"

#include "bench/common/text.h"
#include "host/verify/verdict.h"

enum { MAX_NAMED = 6 };

static const char *label_of(const sb_check_row *row) {
    return row->variant ? sb_variant_label(row->variant) : SB_EVALUATOR_NAME;
}

static int count(const sb_check_row *row, sb_shape_outcome outcome) {
    int total = 0;
    for (int i = 0; i < SB_MAX_SHAPES; i++)
        total += row->outcomes[i] == outcome;
    return total;
}

static int tried(const sb_check_row *row) {
    return SB_MAX_SHAPES - count(row, SB_SHAPE_UNTRIED);
}

static bool has_failed(const sb_check_options *o, const sb_check_row *row) {
    return row->failure.any || (o->strict && row->refusal.any);
}

// A line of text that may quote a user's file, or a kernel's own words.
static void print_text(const char *text) {
    fputs(sb_escaped(SB_TERMINAL, text), stdout);
}

static void print_command(const sb_check_options *o, const sb_check_row *row, bool trace) {
    const sb_variant *variant = row->variant;
    printf("%s: %s %s ", trace ? "Follow the values" : "Reproduce", sb_shell_quote(sb_arguments[0]),
           trace ? "trace" : "check");
    if (variant && variant->outside)
        printf("%s ", variant->outside->flags);
    printf("--variant %s --device %s", sb_shell_quote(variant ? variant->name : SB_EVALUATOR_NAME),
           row->on == SB_ON_CPU ? o->device : sb_place_names[row->on]);
    if (o->arch_given)
        printf(" --arch sm_%d", o->gpu.arch);
    printf(" --seed %llu", (unsigned long long)o->seed);
    if (o->model)
        printf(" --model %s --n-permutations %d", sb_shell_quote(o->model), o->n_permutations);
    else
        printf(" --shape %s", sb_check_shape(o, row->failure.shape).name);
    if (o->model && !trace)
        printf(" --samples %d", o->samples);
    puts(o->large && !trace ? " --large" : "");
}

static void print_failure(const sb_check_options *o, const sb_check_row *row) {
    const sb_shape shape = sb_check_shape(o, row->failure.shape);
    const sb_recipe *recipe = &shape.recipe;
    printf("shape %s: %s %s ", shape.name, recipe->pooled ? "pooled" : "positional",
           recipe->relu ? "relu" : "identity");
    printf("%d", recipe->pooled ? recipe->embedding_dim : recipe->seq_len);
    for (int l = 0; l < SB_MAX_LAYERS && recipe->widths[l]; l++)
        printf("-%d", recipe->widths[l]);
    printf(", seq_len %d, n_permutations %d, samples %d, threads %d\n%s\n", recipe->seq_len,
           shape.n_permutations, recipe->samples, shape.threads, row->failure.why.message);
    if (row->variant && row->failure.why.cause == SB_WRONG && shape.size != SB_SIZE_LIMIT)
        print_command(o, row, true);
    print_command(o, row, false);
}

// "      HEADING 2 of 58 shapes: wide, deep"
static void print_shapes(const sb_check_options *o, const sb_check_row *row,
                         sb_shape_outcome outcome, const char *heading) {
    const int total = count(row, outcome);
    if (!total)
        return;
    printf("      %s %d of %s:", heading, total, sb_plural(tried(row), "shape"));
    for (int i = 0, named = 0; i < SB_MAX_SHAPES; i++)
        if (row->outcomes[i] == outcome && (outcome != SB_SHAPE_REFUSED || named < MAX_NAMED))
            printf("%s %s", named++ ? "," : "", sb_check_shape(o, i).name);
    if (outcome == SB_SHAPE_REFUSED && total > MAX_NAMED)
        printf(" and %d more", total - MAX_NAMED);
    putchar('\n');
}

static void print_trouble(const sb_check_options *o, const sb_check_row *row,
                          sb_shape_outcome outcome, const char *verb,
                          const sb_check_trouble *first) {
    if (!first->any)
        return;
    printf("; %d %s (%s: ", count(row, outcome), verb, sb_check_shape(o, first->shape).name);
    print_text(first->why.message);
    putchar(')');
}

static void print_tally(const sb_check_options *o, const sb_check_row *row) {
    const int passed = count(row, SB_SHAPE_PASSED);
    fputs(sb_plural(passed, "shape"), stdout);
    if (passed)
        printf(", largest error %.1f%% of the tolerance", 100 * row->worst);
    if (passed && row->variant && sb_variant_looseness(row->variant) != 1)
        printf(", which is %g in place of %g", row->variant->outside->tolerance, SB_TOLERANCE);
    print_trouble(o, row, SB_SHAPE_REFUSED, "did not fit", &row->refusal);
    print_trouble(o, row, SB_SHAPE_UNSUPPORTED, "could not be run", &row->unsupported);
    putchar('\n');
    if (count(row, SB_SHAPE_REFUSED) < tried(row))
        print_shapes(o, row, SB_SHAPE_REFUSED, "REFUSED");
    print_shapes(o, row, SB_SHAPE_LAST_BLOCKS, "Last blocks alone, with no values compared, in");
    print_shapes(o, row, SB_SHAPE_TOO_SLOW, "Left out, as too slow for --timeout,");
}

void sb_check_print_row(const sb_check_options *o, const sb_check_row *row) {
    printf("%s  %-17s %-4s  ",
           has_failed(o, row)                 ? "FAIL"
           : count(row, SB_SHAPE_PASSED)      ? "PASS"
           : count(row, SB_SHAPE_LAST_BLOCKS) ? "PART"
                                              : "SKIP",
           label_of(row), sb_place_names[row->on]);
    if (row->failure.any)
        print_failure(o, row);
    else
        print_tally(o, row);
    fflush(stdout);
}

// One variant, over all its rows.
typedef struct {
    bool failed, passed, partial;
    const sb_check_row *unsupported;  // if no other row could stand in for it; or null
    const sb_check_row *most_refused; // among those that passed some shapes, or null
} standing;

static standing standing_of(const sb_check_options *o, const sb_check_row *first,
                            const sb_check_row *end) {
    standing s = {0};
    int refused = 0;
    bool judged = false;
    for (const sb_check_row *row = first; row < end && row->variant == first->variant; row++) {
        s.failed |= has_failed(o, row);
        s.passed |= count(row, SB_SHAPE_PASSED) > 0;
        s.partial |= count(row, SB_SHAPE_LAST_BLOCKS) > 0;
        s.unsupported = row->unsupported.any ? row : s.unsupported;
        judged |= !row->unsupported.any && count(row, SB_SHAPE_PASSED);
        if (!row->failure.any && count(row, SB_SHAPE_PASSED) &&
            count(row, SB_SHAPE_REFUSED) > refused) {
            refused = count(row, SB_SHAPE_REFUSED);
            s.most_refused = row;
        }
    }
    // What `emu` has judged stands, even if `ptx` lacks one of the variant's instructions.
    s.unsupported = judged ? NULL : s.unsupported;
    return s;
}

int sb_check_summarize(const sb_check_options *o, const sb_check_row *rows, int n_rows) {
    int passed = 0, failed = 0, partial = 0, refusers = 0;
    const sb_check_row *unsupported = NULL;
    for (const sb_check_row *row = rows; row < rows + n_rows; row++) {
        if (row > rows && row[-1].variant == row->variant)
            continue;
        const standing s = standing_of(o, row, rows + n_rows);
        failed += s.failed;
        passed += !s.failed && s.passed;
        partial += s.partial;
        unsupported = unsupported ? unsupported : s.unsupported;
        if (s.most_refused)
            printf("%s %s %d of %d", refusers++ ? "," : "REFUSED shapes:", label_of(row),
                   count(s.most_refused, SB_SHAPE_REFUSED), tried(s.most_refused));
    }
    if (refusers)
        puts(o->strict ? "." : ". Those were not checked, and --strict fails on them.");
    if (!failed && unsupported) {
        sb_complain("%s could not be checked: %s", label_of(unsupported),
                    unsupported->unsupported.why.message);
        return SB_EXIT_USAGE;
    }
    if (!passed && !failed && !partial) {
        sb_complain("nothing was checked, since no shape fits");
        return SB_EXIT_USAGE;
    }
    if (passed || failed)
        printf("%s: %d of %d variants agree with the reference%s.\n", failed ? "FAIL" : "PASS",
               passed, passed + failed, o->strict ? " on every shape" : "");
    else
        puts("PASS: the blocks that ran made no stray access. No values were compared.");
    return failed ? SB_EXIT_FAILED : SB_EXIT_OK;
}
