#include "host/estimate/walks/walks.h"

#include <stdlib.h>

#include "kernels/orders.h"

// A square is the addition table modulo L with its symbols, rows and columns shuffled. Without the
// columns' shuffle, a position would follow the same neighbours in every order.
bool sb_latin_orders(uint64_t seed, int seq_len, int first, int count, int32_t *orders,
                     sb_error *error) {
    int32_t *symbols = sb_calloc(3 * (size_t)seq_len, sizeof *symbols, error);
    if (!symbols)
        return false;
    int32_t *rows = symbols + seq_len, *columns = rows + seq_len;
    for (int p = first; p < first + count; p++) {
        const int square = p / seq_len, row = p % seq_len;
        if (p == first || row == 0) {
            sb_shuffle(seed, 3 * square, seq_len, symbols);
            sb_shuffle(seed, 3 * square + 1, seq_len, rows);
            sb_shuffle(seed, 3 * square + 2, seq_len, columns);
        }
        for (int step = 0; step < seq_len; step++) {
            const int sum = rows[row] + columns[step];
            *orders++ = symbols[sum - (sum >= seq_len) * seq_len];
        }
    }
    free(symbols);
    return true;
}
