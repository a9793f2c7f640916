// vocab.txt. A blank line may be a token or an accident; the model's vocab_size tells which.
#include <stdlib.h>
#include <string.h>

#include "host/model/files/files.h"
#include "host/utf8.h"

typedef struct {
    long lines;       // all of them
    long filled;      // those that are not blank
    long last_filled; // its number, from 1
} line_counts;

static bool is_blank(const char *line) {
    return !line[strspn(line, " \t")];
}

// Copies the lines into `text`, each ended by a zero and without white space after its token.
static bool read_lines(sb_scanner *scanner, char *text, line_counts *counts) {
    const char *const limit = text + scanner->size;
    for (int byte = sb_scan_byte(scanner); byte != EOF; byte = sb_scan_byte(scanner)) {
        char *end = text;
        for (; byte != '\n' && byte != EOF && end < limit; byte = sb_scan_byte(scanner))
            *end++ = (char)byte;
        if (end > limit)
            return sb_scan_fail(scanner, "the file grew while it was read");
        *end = '\0';
        if (strlen(text) != (size_t)(end - text) || sb_utf8_length(text) < 0)
            return sb_scan_fail(scanner, "the token is not UTF-8 text; save the file as UTF-8");
        counts->lines++;
        if (!is_blank(text)) {
            counts->filled++;
            counts->last_filled = counts->lines;
            while (end[-1] == ' ' || end[-1] == '\t')
                *--end = '\0';
        }
        text = end + 1;
    }
    return true;
}

static const char **list_tokens(sb_scanner *scanner, int vocab_size, const char *line,
                                line_counts counts) {
    const bool skip_blanks = counts.filled == vocab_size;
    if (!skip_blanks && (counts.last_filled > vocab_size || counts.lines < vocab_size)) {
        scanner->line = counts.last_filled ? counts.last_filled : 1;
        sb_scan_error(scanner, "%s: the file has %ld tokens, but vocab_size is %d",
                      !counts.filled               ? "empty"
                      : counts.filled < vocab_size ? "truncated"
                                                   : "surplus tokens",
                      counts.filled, vocab_size);
        return NULL;
    }
    const char **tokens =
        sb_calloc(vocab_size * sizeof *tokens + scanner->size + 1, 1, scanner->error);
    if (tokens)
        line = memcpy(tokens + vocab_size, line, scanner->size + 1);
    for (int id = 0; tokens && id < vocab_size; line += strlen(line) + 1)
        if (!skip_blanks || !is_blank(line))
            tokens[id++] = line;
    return tokens;
}

const char **sb_vocab_read(const char *path, int vocab_size, sb_error *error) {
    sb_scanner scanner;
    line_counts counts = {0};
    char *text =
        sb_scanner_open(&scanner, path, error) ? sb_calloc(scanner.size + 1, 1, error) : NULL;
    const char **tokens = text && read_lines(&scanner, text, &counts)
                              ? list_tokens(&scanner, vocab_size, text, counts)
                              : NULL;
    sb_scanner_close(&scanner);
    free(text);
    return tokens;
}
