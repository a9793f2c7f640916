#include "host/model/files/kind.h"

#include <string.h>
#include <unistd.h>

#define TOKENIZE                                                                                   \
    "explain texts with `python -m shapbench explain`, or turn them into token ids "               \
    "with `python -m shapbench export tokenize`"

static const struct {
    const char *starts[5];
    sb_file_kind kind;
} signatures[] = {
    {{"PK\3\4", "\x80\2", "\x80\4", "\x80\5"},
     {"it seems to be a zip archive or a pickle, such as a PyTorch checkpoint; " SB_IMPORT_ADVICE,
      .weights = true}},
    {{"\x93NUMPY"}, {.advice = "it seems to be a NumPy array; " SB_IMPORT_ADVICE}},
    {{"\x1f\x8b"}, {"it seems to be compressed; unpack it with gunzip", .weights = true}},
    {{"PAR1"}, {.advice = "it seems to be a Parquet table; save its texts as CSV, then " TOKENIZE}},
    {{"version https://git-lfs"},
     {"it seems to be a Git LFS pointer; fetch the file itself with `git lfs pull`",
      .weights = true}},
    {{"{", "[{", "[\n", "[\r"},
     {.advice = "it seems to be JSON; if it is export_meta.json, give its folder as the model, or "
                "else " TOKENIZE}},
};

// Numbers have few letters: an exponent, "nan", "inf" or a title. Words are mostly letters.
static bool is_prose(const unsigned char *bytes, size_t size) {
    size_t letters = 0, digits = 0;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] < ' ' && !strchr("\t\n\r\f", bytes[i] ? bytes[i] : 1))
            return false;
        letters += bytes[i] >= 0x80 || (unsigned)((bytes[i] | 0x20) - 'a') < 26;
        digits += (unsigned)(bytes[i] - '0') < 10;
    }
    return letters >= 10 && letters > digits;
}

sb_file_kind sb_file_kind_of(int file) {
    char block[4096 + 1] = {0};
    const ssize_t size = pread(file, block, sizeof block - 1, 0);
    if (block[8] == '{' && memcmp(block + 5, "\0\0\0", 3) == 0)
        return (sb_file_kind){"it seems to be a safetensors file; if export_meta.json lies beside "
                              "it, give their folder as the model, or else " SB_IMPORT_ADVICE,
                              .safetensors = true};
    const char *text = block + (memcmp(block, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++)
        for (const char *const *start = signatures[i].starts; *start; start++)
            if (strncmp(text, *start, strlen(*start)) == 0)
                return signatures[i].kind;
    const bool prose = size > 0 && is_prose((const unsigned char *)block, size);
    return (sb_file_kind){
        .advice = prose ? "it seems to hold texts, as a CSV of reviews does; " TOKENIZE : NULL};
}
