// mlp_weights.txt and embedding_matrix.txt.
#include "host/model/files/files.h"

// The file has `rows` x `columns` values; `transpose` stores them column by column.
static bool read_matrix(sb_scanner *scanner, const char *what, size_t rows, size_t columns,
                        bool transpose, const float **matrix) {
    float *values = sb_calloc(rows * columns, sizeof *values, scanner->error);
    *matrix = values;
    for (size_t r = 0; values && r < rows; r++)
        for (size_t c = 0; c < columns; c++)
            if (!sb_scan_float(scanner, what, &values[transpose ? c * rows + r : r * columns + c]))
                return false;
    return values != NULL;
}

static bool read_layer(sb_scanner *scanner, sb_model *model, int index) {
    sb_layer *layer = &model->layers[index];
    char in[48], out[48], weight[48], bias[48];
    snprintf(in, sizeof in, "the input width of layer %d", index + 1);
    snprintf(out, sizeof out, "the output width of layer %d", index + 1);
    snprintf(weight, sizeof weight, "a weight of layer %d", index + 1);
    snprintf(bias, sizeof bias, "a bias of layer %d", index + 1);

    if (!sb_scan_int(scanner, in, 1, index ? SB_MAX_WIDTH : SB_MAX_SEQ_LEN, &layer->in) ||
        !sb_scan_int(scanner, out, 1, SB_MAX_WIDTH, &layer->out)) {
        if (index)
            sb_error_set(scanner->error, SB_BAD_INPUT,
                         "%s (or layer %d does not have its %d x %d weights and %d biases)",
                         scanner->error->message, index, layer[-1].out, layer[-1].in,
                         layer[-1].out);
        return false;
    }
    if (index && layer->in != layer[-1].out)
        return sb_scan_fail(
            scanner, "the layers do not chain: layer %d takes %d inputs, but layer %d gives %d",
            index + 1, layer->in, index, layer[-1].out);
    return sb_scan_promise(scanner, ((uint64_t)layer->in + 1) * layer->out) &&
           read_matrix(scanner, weight, layer->out, layer->in, true, &layer->weights) &&
           read_matrix(scanner, bias, 1, layer->out, false, &layer->bias);
}

static bool read_weights(sb_scanner *scanner, sb_model *model) {
    if (!sb_scan_int(scanner, "the layer count", 1, SB_MAX_LAYERS, &model->n_layers))
        return false;
    for (int l = 0; l < model->n_layers; l++)
        if (!read_layer(scanner, model, l))
            return false;
    return sb_scan_end(scanner, "the last layer");
}

static bool read_embedding(sb_scanner *scanner, const sb_model_files *files, sb_model *model) {
    int dim;
    if (!sb_scan_int(scanner, "the vocabulary's size", 1, INT_MAX, &model->vocab_size) ||
        !sb_scan_int(scanner, "the embedding's width", 1, SB_MAX_SEQ_LEN, &dim) ||
        !sb_scan_promise(scanner, (uint64_t)model->vocab_size * dim))
        return false;
    if (files->vocab_size && files->vocab_size != model->vocab_size)
        return sb_scan_fail(scanner, "the embedding has %d rows, but the vocab_size %s is %d",
                            model->vocab_size, *files->meta ? "in export_meta.json" : "given",
                            files->vocab_size);
    if (dim != model->layers[0].in)
        return sb_scan_fail(scanner,
                            "the embedding does not chain with the layers: it is %d wide, but "
                            "layer 1 of %s takes %d inputs",
                            dim, files->weights, model->layers[0].in);
    return read_matrix(scanner, "an embedding value", model->vocab_size, dim, false,
                       &model->embedding) &&
           sb_scan_end(scanner, "the last row");
}

bool sb_version1_read(const sb_model_files *files, sb_network *network, sb_error *error) {
    sb_model *model = &(sb_model){.pooled = *files->embeddings != '\0',
                                  .relu = files->relu,
                                  .vocab_size = files->vocab_size,
                                  .pad_id = files->pad_id};
    sb_scanner scanner;
    bool ok = sb_scanner_open(&scanner, files->weights, error) && read_weights(&scanner, model);
    sb_scanner_close(&scanner);
    if (ok && model->pooled) {
        ok = sb_scanner_open(&scanner, files->embeddings, error) &&
             read_embedding(&scanner, files, model);
        sb_scanner_close(&scanner);
    }
    if (ok && model->pad_id >= model->vocab_size)
        ok = sb_fail(error, SB_BAD_INPUT,
                     "the padding id is %d, outside the vocabulary's ids 0 to %d", model->pad_id,
                     model->vocab_size - 1);
    if (ok)
        *network = sb_network_of(model);
    else
        sb_model_free(model);
    return ok;
}
