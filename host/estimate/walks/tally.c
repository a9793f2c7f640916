#include "host/estimate/walks/ledger.h"

#include <math.h>
#include <string.h>

// Welford's update, with each batch weighted by its pairs.
void sb_tally_add(sb_tally *tally, const double *batch_means, int pairs, const bool *joins) {
    const double share = (double)pairs / (tally->pairs + pairs), weight = share * tally->pairs;
    double word_change = 0;
    for (int j = 0; j < tally->seq_len; j++) {
        const double change = batch_means[j] - tally->means[j];
        word_change = joins && joins[j] ? word_change + change : change;
        tally->means[j] += share * change;
        tally->squares[j] += weight * change * change;
        tally->word_squares[j] += weight * word_change * word_change;
    }
    tally->pairs += pairs;
    tally->batches++;
}

void sb_tally_merge(sb_tally *tally) {
    memset(tally->squares, 0, tally->seq_len * sizeof *tally->squares);
    memset(tally->word_squares, 0, tally->seq_len * sizeof *tally->word_squares);
    tally->batches = 1;
}

double sb_tally_variance(const sb_tally *tally, double squares) {
    return tally->batches > 1 ? squares / (tally->batches - 1) / tally->pairs : NAN;
}
