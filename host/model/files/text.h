// Text from users' files, made safe to show: nothing in it can act on a terminal or a page.
#ifndef SB_HOST_MODEL_FILES_TEXT_H
#define SB_HOST_MODEL_FILES_TEXT_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { SB_MAX_QUOTED = 160 };

typedef struct {
    char text[4 * SB_MAX_QUOTED + 4];
} sb_quotation;

// For messages, as in `sb_quoted(name, 40).text`: the first `limit` bytes, with all but printable
// ASCII as \xNN, then "..." if there are more. The limit is at most SB_MAX_QUOTED.
sb_quotation sb_quoted_bytes(const char *bytes, size_t length, size_t limit);
#define sb_quoted(text, limit) sb_quoted_bytes(text, strlen(text), limit)

// Writes text with control and direction characters as \xNN or \uNNNN; bytes that are not UTF-8
// pass through. With `html`, markup characters become references, which is safe in an element and
// in a quoted attribute.
void sb_write_text(FILE *stream, const char *text, bool html);

#endif
