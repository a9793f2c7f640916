// The parts of `shapbench compare`.
#ifndef SB_BENCH_COMPARE_COMPARE_H
#define SB_BENCH_COMPARE_COMPARE_H

#include "bench/common/cli.h"
#include "bench/figures/gallery.h"

// From the worst down.
typedef enum {
    SB_REGRESSED,
    SB_INCONCLUSIVE,
    SB_NOTED,
    SB_IMPROVED,
    SB_ADDED,
    SB_NOT_JUDGED,
    SB_UNCHANGED,
    SB_VERDICTS,
} sb_verdict;
extern const char *const sb_verdict_names[SB_VERDICTS];

// Why a timing is inconclusive, or not judged, as far as that bears on the remedy.
typedef enum { SB_NO_REMEDY, SB_TOO_FEW, SB_NOISE, SB_OTHER_SETTING } sb_doubt;

typedef enum { SB_OF_STATUS, SB_OF_TIME, SB_OF_CALCULATION, SB_OF_COUNT, SB_OF_COST } sb_subject;

// One figure of one point, before and after.
typedef struct {
    const sb_result *old, *new; // one is null for a point that is missing or new
    sb_subject subject;
    const char *figure;   // "time", "shared bytes"
    double before, after; // NaN for a status
    bool is_share;        // from 0 to 1, and better when higher
    sb_count count;       // of a cost
    sb_verdict verdict;
    sb_doubt doubt;
    const char *why; // for the reader, or ""
} sb_change;

typedef struct {
    const sb_results_file *old, *new;
    double threshold;  // 0.05 for 5%
    int judge_timings; // 0 only shows them
    bool runs;         // each of a point's times stands for a whole run

    SB_LIST(sb_change) changes; // worst first
    int common_points;
    int tally[SB_VERDICTS];
    sb_lines notes; // sentences on what was not judged, and on remedies
    sb_gallery gallery;
} sb_comparison;

// Fills in the changes, and what follows from them.
void sb_compare(sb_comparison *comparison);
// Gives a verdict to each change of time.
void sb_judge_timings(sb_comparison *comparison);
// The lines of source at which a count rose most, such as "scan.cu:41 (+1,200), scan.cu:44 (+96)".
// "" unless both costs have lines.
const char *sb_grown_lines(const sb_cost *old, const sb_cost *new, sb_count count);

// The files of `runs` are of one sweep. Leaves in the first a time for each run.
void sb_fold_runs(const sb_results *runs);

const char *sb_change_side_text(const sb_change *change, bool after);
void sb_print_verdicts(const sb_comparison *comparison);
sb_writer sb_write_summary; // of an sb_comparison
void sb_draw_changes(sb_comparison *comparison);

#endif
