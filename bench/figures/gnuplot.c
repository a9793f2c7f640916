// The script goes in on standard input and both pictures come back on standard output, so neither
// a shell nor gnuplot ever sees a path.
#include "bench/figures/figure.h"

#include "bench/common/spawn.h"

static void write_script(FILE *stream, const sb_figure *figure, const char *script) {
    fputs("set encoding utf8\n", stream);
    SB_EACH (table, figure->tables)
        fprintf(stream, "%s_n = %d\n", table->name, table->rows);
    SB_EACH (statement, figure->statements)
        fprintf(stream, "%s\n", *statement);
    fputs("$data << END\n", stream);
    SB_EACH (row, figure->data)
        fprintf(stream, "%s\n", *row);
    fputs("END\n", stream);
    for (int png = 0; png < 2; png++)
        fprintf(stream, "png = %d\n%s%s", png, sb_script_frame, script);
}

bool sb_gnuplot_draw(const sb_figure *figure, const char *script, sb_bytes pictures[2],
                     sb_error *error) {
    static const char png_signature[] = "\x89PNG\r\n\x1a\n";
    char *input = NULL;
    size_t size;
    FILE *stream = sb_or_exit(open_memstream(&input, &size));
    write_script(stream, figure, script);
    fclose(stream);
    const sb_ending ran =
        sb_spawn((char *[]){"gnuplot", "--default-settings", NULL}, sb_or_exit(input), false);
    free(input);
    if (ran.fault)
        return sb_fail(error, SB_BAD_INPUT, "cannot run gnuplot (Debian's gnuplot-nox): %s",
                       strerror(ran.fault));
    const char *png = memmem(ran.output, ran.size, png_signature, strlen(png_signature));
    if (ran.status || !png)
        return sb_fail(
            error, SB_BAD_INPUT,
            "gnuplot failed; it must be 5.4 or later, with the svg and pngcairo terminals");
    pictures[0] = (sb_bytes){ran.output, png - ran.output};
    pictures[1] = (sb_bytes){png, ran.size - pictures[0].size};
    return true;
}
