// Markup kept in a file. The file is cut into parts by lines such as <!--word-->, and a part has
// holes such as {{value}} or {{}}, which are filled in order. The line break before a cut is not
// written.
#ifndef SB_HOST_LIBRARY_REPORT_TEMPLATE_H
#define SB_HOST_LIBRARY_REPORT_TEMPLATE_H

#include <stdio.h>

typedef struct {
    FILE *stream;
    const char *next, *end;
} sb_part;

sb_part sb_part_open(FILE *stream, const char *file, const char *name);
// Writes up to the hole, and returns the stream for the caller to fill it.
FILE *sb_hole(sb_part *part, const char *name);
// Writes the rest.
void sb_part_close(const sb_part *part);

#endif
