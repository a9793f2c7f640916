// The script goes in on standard input and both pictures come back on standard output, so neither
// a shell nor gnuplot ever sees a path.
#include "bench/figures/gnuplot.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/common/spawn.h"

static void write_value(FILE *stream, sb_figure_value value) {
    const double number = value.number;
    if (value.text)
        fputs(sb_escaped(SB_GNUPLOT, value.text), stream);
    else if (!isfinite(number))
        fputs("NaN", stream);
    else
        fprintf(stream, number == floor(number) && fabs(number) < 1e9 ? "%.0f" : "%.9e", number);
    fputc('\n', stream);
}

static void write_variable(FILE *stream, const sb_figure_variable *variable) {
    const int count = variable->values.count, stem = (int)strcspn(variable->name, ".");
    char *name = (char *)sb_format("%s", variable->name);
    if (name[stem])
        name[stem] = '_';
    if (variable->is_list)
        fprintf(stream, "%.*s_n = %d\narray %s[%d]\n", stem, name, count, name, count);
    for (int i = 0; i < count; i++) {
        fprintf(stream, "%s%s = ", name, variable->is_list ? sb_format("[%d]", i + 1) : "");
        write_value(stream, variable->values.items[i]);
    }
}

static FILE *memory_file(void) {
    const int file = memfd_create("gnuplot", MFD_CLOEXEC);
    return file < 0 ? NULL : fdopen(file, "w+");
}

static bool run(FILE *input, FILE *output, sb_error *error) {
    int status = 0;
    const int fault = sb_spawn_and_wait((char *[]){"gnuplot", "--default-settings", NULL},
                                        fileno(input), fileno(output), STDERR_FILENO, &status);
    if (fault)
        return sb_fail(error, SB_BAD_INPUT, "cannot run gnuplot (Debian's gnuplot-nox): %s",
                       strerror(fault));
    return status == 0 ||
           sb_fail(error, SB_BAD_INPUT,
                   "gnuplot failed; it must be 5.4 or later, with the svg and pngcairo terminals");
}

static bool collect(FILE *output, sb_drawing *drawing, sb_error *error) {
    static const char png_signature[] = "\x89PNG\r\n\x1a\n";
    fseek(output, 0, SEEK_END);
    size_t size = ftell(output);
    rewind(output);
    drawing->bytes = sb_hold(size, 1);
    size = fread(drawing->bytes, 1, size, output);
    const char *png = memmem(drawing->bytes, size, png_signature, strlen(png_signature));
    if (!png)
        return sb_fail(error, SB_BAD_INPUT, "gnuplot drew no PNG");
    drawing->svg_size = png - drawing->bytes;
    drawing->png_size = size - drawing->svg_size;
    return true;
}

bool sb_gnuplot_draw(const sb_figure *figure, const char *script, sb_drawing *drawing,
                     sb_error *error) {
    *drawing = (sb_drawing){0};
    FILE *input = memory_file(), *output = memory_file();
    if (input) {
        fputs("set encoding utf8\n", input);
        SB_EACH (variable, figure->variables)
            write_variable(input, variable);
        fputs("$data << END\n", input);
        SB_EACH (row, figure->data)
            fprintf(input, "%s\n", *row);
        fputs("END\n", input);
        for (int png = 0; png < 2; png++)
            fprintf(input, "png = %d\n%s%s", png, sb_script_frame, script);
    }
    bool ok = (input && output && fseek(input, 0, SEEK_SET) == 0) ||
              sb_fail(error, SB_BAD_INPUT, "cannot write gnuplot's input: %s", strerror(errno));
    ok = ok && run(input, output, error) && collect(output, drawing, error);
    if (input)
        fclose(input);
    if (output)
        fclose(output);
    return ok;
}
