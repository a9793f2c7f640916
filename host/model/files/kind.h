// What a file seems to be, for the message when it is not what its reader expects.
#ifndef SB_HOST_MODEL_FILES_KIND_H
#define SB_HOST_MODEL_FILES_KIND_H

#include <stdbool.h>

#define SB_IMPORT_ADVICE                                                                           \
    "import the model in Python, and save it with shapbench.Explainer(model).save(DIR)"

typedef struct {
    const char *advice; // "it seems to be ...; do this". Null for numbers, or nothing that is known
    bool safetensors;
    bool weights; // it may stand for a model's weights
} sb_file_kind;

// From the first bytes of an open file, whose position is left alone.
sb_file_kind sb_file_kind_of(int file);

#endif
