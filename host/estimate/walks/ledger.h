// One output of one text while it is being walked: takes batches, and keeps the estimate's errors.
#ifndef SB_HOST_ESTIMATE_WALKS_LEDGER_H
#define SB_HOST_ESTIMATE_WALKS_LEDGER_H

#include "host/estimate/walks/floors.h"
#include "host/estimate/walks/walks.h"

// A text's attributions and their errors, from the means of independent batches of orders. Starts
// zeroed, with zeroed arrays of seq_len.
typedef struct {
    int seq_len;
    int batches, pairs;
    double *means;
    double *squares;      // the sum over batches of pairs x (the batch's mean - the mean)^2
    double *word_squares; // the same for the sum of a word's pieces up to this position
} sb_tally;

// `joins` marks the positions that continue the word before them, and may be null.
void sb_tally_add(sb_tally *tally, const double *batch_means, int pairs, const bool *joins);
// Counts all the batches so far as one.
void sb_tally_merge(sb_tally *tally);

// The variance of a mean, from one of the tally's squares or a sum of them. NaN with a single
// batch.
double sb_tally_variance(const sb_tally *tally, double squares);

typedef struct {
    const sb_text *text;
    sb_estimate *estimate;
    int target;

    sb_outcome outcome;
    int unpadded, players;
    sb_tally tally;
    sb_known *known;
    bool floored; // otherwise `known` only tells who the players are
    bool lucky;   // the batches agree too well to be believed

    // The batch in hand.
    int index, pairs, walked;
    double *means;
} sb_ledger;

enum { SB_LEDGER_ARRAYS = 5 }; // of the text's length

// The first three fields come filled. `arrays` are zeroed.
bool sb_ledger_open(sb_ledger *ledger, const sb_walker *walker, const sb_valuer *valuer, int thread,
                    double *arrays, sb_error *error);
// Takes a launch of `pairs`. When that finishes the estimate, it leaves the ledger's `pairs` 0.
bool sb_ledger_add(sb_ledger *ledger, const sb_walker *walker, const sb_valuer *valuer,
                   const float *attributions, int pairs, sb_error *error);

// The check that every explanation can afford: attributions sum to prediction - base value.
// Fails with SB_BAD_INPUT where float32 cannot hold the model's numbers, and otherwise with
// SB_WRONG. The problem has the one sample, and its model lacks the `constant` that the outcome
// has. `gap` is by how much the sum is off.
bool sb_check_additivity(const sb_problem *problem, const double *values, const sb_outcome *outcome,
                         double constant, double *gap, sb_error *error);

#endif
