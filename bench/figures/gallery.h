// The figures that one command leaves in a folder, each as NAME.svg and NAME.png. A hidden file
// there lists them, so that the next run can remove those it does not redraw, and nothing else.
#ifndef SB_BENCH_FIGURES_GALLERY_H
#define SB_BENCH_FIGURES_GALLERY_H

#include "bench/figures/gnuplot.h"
#include "host/output.h"

typedef struct {
    const char *name, *title, *svg;
} sb_picture;

typedef struct {
    const char *folder, *list_name;
    SB_LIST(sb_picture) pictures;
    sb_lines left_out; // a sentence for each figure that has no data
    bool failed;       // once set, with `error`, nothing more is drawn
    sb_error error;
} sb_gallery;

// A gallery starts with its first two fields, in a folder that exists. The figure's name is
// KIND-SUBJECT, made safe and unique; `subject` may be "". `height` is that of the drawing below
// the title and notes, in pixels.
void sb_gallery_draw(sb_gallery *gallery, const char *kind, const char *subject, sb_figure *figure,
                     const char *script, int height);
// Writes another file in the folder.
void sb_gallery_write(const sb_gallery *gallery, const char *name, sb_writer *write,
                      const void *what);
// Removes the stale figures.
void sb_gallery_close(sb_gallery *gallery);

#endif
