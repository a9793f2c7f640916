#include "host/model/files/text.h"

#include "host/utf8.h"

sb_quotation sb_quoted_bytes(const char *bytes, size_t length, size_t limit) {
    sb_quotation quotation;
    char *end = quotation.text;
    for (size_t i = 0; i < length && i < limit; i++) {
        const unsigned char byte = bytes[i];
        end += sprintf(end, byte >= ' ' && byte < 0x7f ? "%c" : "\\x%02x", byte);
    }
    sprintf(end, "%s", length > limit ? "..." : "");
    return quotation;
}

void sb_write_text(FILE *stream, const char *text, bool html) {
    static const char *const references[0x80] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};
    for (const char *start = text; *text; start = text) {
        const int32_t code = sb_utf8_next(&text);
        if ((code >= 0x80 && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
            (code >= 0x2066 && code <= 0x2069))
            fprintf(stream, "\\u%04x", code);
        else if ((code > 0 && code < ' ') || code == 0x7f)
            fprintf(stream, "\\x%02x", code);
        else if (html && code > 0 && code < 0x80 && references[code])
            fputs(references[code], stream);
        else
            fwrite(start, 1, text - start, stream);
    }
}
