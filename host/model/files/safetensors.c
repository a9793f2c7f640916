#include "host/model/files/safetensors.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "host/model/files/kind.h"
#include "host/model/files/text.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are read as they lie");

enum {
    MAX_HEADER = 100000000, // bytes; the format's own limit
    BLOCK = 1 << 14,        // values converted and checked at a time, while they are in the cache
    HUGE_PAGE = 2 << 20,
};

static void from_f16(const void *bytes, size_t count, void *values) {
    for (size_t i = 0; i < count; i++) {
        uint16_t half;
        memcpy(&half, (const char *)bytes + 2 * i, 2);
        // Rebias the exponent. A subnormal half becomes 2^-14 * (1 + fraction), and loses the 1.
        const uint32_t exponent = half & 0x7c00, body = (uint32_t)(half & 0x7fff) << 13;
        const uint32_t bits = body + ((exponent == 0x7c00 ? 224U : 112U + !exponent) << 23);
        float size;
        memcpy(&size, &bits, 4);
        size -= exponent ? 0.0F : 0x1p-14F;
        ((float *)values)[i] = size * (half & 0x8000 ? -1.0F : 1.0F);
    }
}

static void from_bf16(const void *bytes, size_t count, void *values) {
    for (size_t i = 0; i < count; i++) {
        uint16_t upper;
        memcpy(&upper, (const char *)bytes + 2 * i, 2);
        const uint32_t bits = (uint32_t)upper << 16;
        memcpy((float *)values + i, &bits, 4);
    }
}

static void from_f64(const void *bytes, size_t count, void *values) {
    for (size_t i = 0; i < count; i++)
        ((float *)values)[i] = (float)((const double *)bytes)[i];
}

// A number past 32 bits becomes -1, which is no row.
static void from_i64(const void *bytes, size_t count, void *values) {
    for (size_t i = 0; i < count; i++) {
        const int64_t value = ((const int64_t *)bytes)[i];
        ((int32_t *)values)[i] = value == (int32_t)value ? (int32_t)value : -1;
    }
}

typedef struct {
    const char *name;
    int bytes;
    bool whole;
    void (*convert)(const void *bytes, size_t count, void *values); // null if there is no need
} value_type;

static const value_type types[] = {
    {"F32", 4, false, NULL},     {"F16", 2, false, from_f16}, {"BF16", 2, false, from_bf16},
    {"F64", 8, false, from_f64}, {"I32", 4, true, NULL},      {"I64", 8, true, from_i64},
};

// One tensor, as the header describes it.
typedef struct {
    const char *name;
    const value_type *type;
    const json_t *shape;
    int64_t begin, end;
} entry;

// "PATH: tensor 'NAME' message", or "PATH: message" with no name.
__attribute__((format(printf, 3, 4))) static void
set_fault(const sb_tensor_file *file, const char *name, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (name)
        sb_error_set(file->error, SB_BAD_INPUT, "%s: tensor '%s' %s", file->path,
                     sb_quoted(name, SB_MAX_QUOTED).text, message);
    else
        sb_error_set(file->error, SB_BAD_INPUT, "%s: %s", file->path, message);
}
#define fault(...) (set_fault(__VA_ARGS__), sb_false())

static bool read_bytes(const sb_tensor_file *file, void *bytes, size_t count) {
    return fread(bytes, 1, count, file->stream) == count ||
           fault(file, NULL, "%s",
                 ferror(file->stream) ? strerror(errno) : "the file shrank while it was read");
}

static bool read_entry(const sb_tensor_file *file, const char *name, entry *tensor) {
    *tensor = (entry){.name = name};
    const char *type;
    json_int_t begin, end;
    if (json_unpack(json_object_get(file->header, name), "{s:s, s:o, s:[II!]}", "dtype", &type,
                    "shape", &tensor->shape, "data_offsets", &begin, &end) != 0 ||
        !json_is_array(tensor->shape) || begin < 0 || end < begin)
        return fault(file, name, "needs a dtype, a shape and two rising data_offsets");
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strcmp(type, types[i].name) == 0)
            tensor->type = &types[i];
    if (!tensor->type)
        return fault(file, name, "has the dtype '%s'; save it as F32, F16, BF16 or F64",
                     sb_quoted(type, 16).text);
    int64_t bytes = tensor->type->bytes;
    for (size_t axis = 0; axis < json_array_size(tensor->shape); axis++) {
        const json_t *length = json_array_get(tensor->shape, axis);
        if (!json_is_integer(length) || json_integer_value(length) < 0 ||
            __builtin_mul_overflow(bytes, json_integer_value(length), &bytes))
            return fault(file, name, "has an impossible shape");
    }
    tensor->begin = begin;
    tensor->end = end;
    return bytes == end - begin ||
           fault(file, name, "takes %lld bytes by its shape and dtype, but %lld by its offsets",
                 (long long)bytes, end - begin);
}

static int earlier_first(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin)
                                : (a->end > b->end) - (a->end < b->end);
}

// The tensors must cover the data exactly: no gap, no overlap and nothing left over.
static bool check_cover(const sb_tensor_file *file, entry *entries, size_t count, int64_t size) {
    qsort(entries, count, sizeof *entries, earlier_first);
    int64_t end = 0;
    for (size_t i = 0; i < count; end = entries[i++].end)
        if (entries[i].begin != end)
            return fault(file, entries[i].name, "%s",
                         entries[i].begin < end ? "overlaps another" : "follows a gap in the data");
    return end == size ||
           fault(file, NULL, "the header promises %lld bytes of data, but %lld follow: %s",
                 (long long)end, (long long)size,
                 end > size ? "the file is truncated" : "the rest belongs to no tensor");
}

static bool check_metadata(const sb_tensor_file *file, json_t *metadata) {
    bool ok = json_is_object(metadata) || json_is_null(metadata);
    for (void *at = json_object_iter(metadata); at; at = json_object_iter_next(metadata, at))
        ok &= json_is_string(json_object_iter_value(at));
    return ok || fault(file, NULL, "__metadata__ must be an object of strings");
}

static bool check_header(sb_tensor_file *file, int64_t data_size) {
    json_t *metadata = json_object_get(file->header, "__metadata__");
    if (metadata && !check_metadata(file, metadata))
        return false;
    json_object_del(file->header, "__metadata__");
    entry *entries = sb_calloc(json_object_size(file->header), sizeof *entries, file->error);
    size_t count = 0;
    bool ok = entries;
    for (void *at = json_object_iter(file->header); ok && at;
         at = json_object_iter_next(file->header, at))
        ok = read_entry(file, json_object_iter_key(at), &entries[count++]);
    ok = ok && check_cover(file, entries, count, data_size);
    free(entries);
    return ok;
}

static bool parse_header(sb_tensor_file *file, size_t length) {
    char *text = sb_calloc(length, 1, file->error);
    json_error_t failure;
    const bool whole = text && read_bytes(file, text, length);
    if (whole)
        file->header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &failure);
    free(text);
    return whole && (file->header || fault(file, NULL, "the header is not valid JSON: %s",
                                           sb_quoted(failure.text, SB_MAX_QUOTED).text));
}

static bool read_header(sb_tensor_file *file) {
    struct stat status;
    if (!file->stream || fstat(fileno(file->stream), &status) != 0)
        return sb_fail(file->error, SB_BAD_INPUT, "cannot read %s: %s", file->path,
                       strerror(errno));
    if (!S_ISREG(status.st_mode))
        return sb_fail(file->error, SB_BAD_INPUT, "cannot read %s: not a file", file->path);
    const sb_file_kind kind = sb_file_kind_of(fileno(file->stream));
    uint64_t length;
    if (kind.weights)
        return fault(file, NULL, "not a safetensors file: %s", kind.advice);
    if (!kind.safetensors)
        return fault(file, NULL, "%s",
                     status.st_size > (off_t)sizeof length
                         ? "not a safetensors file, which starts with a length and then '{'"
                         : "the file is truncated: it ends before its header");
    if (!read_bytes(file, &length, sizeof length))
        return false;
    if (length > MAX_HEADER || length > status.st_size - sizeof length)
        return fault(file, NULL, "the header claims %llu bytes, %s", (unsigned long long)length,
                     length > MAX_HEADER ? "more than the format allows"
                                         : "more than follow: the file is truncated");
    file->data_start = (int64_t)(sizeof length + length);
    return parse_header(file, length) && check_header(file, status.st_size - file->data_start);
}

bool sb_tensor_file_open(sb_tensor_file *file, const char *path, sb_error *error) {
    *file = (sb_tensor_file){.path = path, .error = error, .stream = fopen(path, "re")};
    if (read_header(file))
        return true;
    sb_tensor_file_close(file);
    return false;
}

void sb_tensor_file_close(sb_tensor_file *file) {
    if (file->stream)
        fclose(file->stream);
    json_decref(file->header);
    file->stream = NULL;
    file->header = NULL;
}

bool sb_tensor_file_has(const sb_tensor_file *file, const char *name) {
    return json_object_get(file->header, name) != NULL;
}

static size_t count_values(const sb_tensor *tensor) {
    return (size_t)tensor->shape[0] * (tensor->rank == 2 ? tensor->shape[1] : 1);
}

static bool match_shape(const sb_tensor_file *file, const entry *found, sb_tensor *tensor) {
    if (json_array_size(found->shape) != (size_t)tensor->rank)
        return fault(file, found->name, "has %zu axes, but needs %d", json_array_size(found->shape),
                     tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++) {
        const json_int_t length = json_integer_value(json_array_get(found->shape, axis));
        if (length < 1 || length > INT_MAX)
            return fault(file, found->name, "is %s", length ? "too large" : "empty");
        if (tensor->shape[axis] && length != tensor->shape[axis])
            return fault(file, found->name, "has length %lld on axis %d, but the model needs %d",
                         length, axis, tensor->shape[axis]);
        tensor->shape[axis] = (int)length;
    }
    return true;
}

// Page faults are most of the cost of reading a large table, so it asks for huge pages.
static float *allocate(size_t count, sb_error *error) {
    void *memory;
    const size_t bytes = count * sizeof(float);
    if (bytes < HUGE_PAGE || posix_memalign(&memory, HUGE_PAGE, bytes) != 0)
        return sb_calloc(count, sizeof(float), error);
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

// On the bits, which the compiler turns into vector code as it will not isfinite.
static bool all_finite(const float *values, size_t count) {
    uint32_t carries = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        carries |= (bits & 0x7f800000) + 0x00800000;
    }
    return !(carries >> 31);
}

static bool read_values(const sb_tensor_file *file, const entry *found, size_t count,
                        float *values) {
    const value_type *type = found->type;
    double *raw = sb_calloc(BLOCK, sizeof *raw, file->error);
    bool ok = raw && (fseeko(file->stream, file->data_start + found->begin, SEEK_SET) == 0 ||
                      fault(file, NULL, "%s", strerror(errno)));
    for (size_t done = 0; ok && done < count; done += BLOCK) {
        const size_t part = count - done < BLOCK ? count - done : BLOCK;
        ok = read_bytes(file, type->convert ? (void *)raw : values + done, part * type->bytes);
        if (ok && type->convert)
            type->convert(raw, part, values + done);
        ok = ok && (type->whole || all_finite(values + done, part) ||
                    fault(file, found->name, "has a value that is not finite in float32"));
    }
    free(raw);
    return ok;
}

bool sb_tensor_read(sb_tensor_file *file, sb_tensor *tensor) {
    tensor->values = NULL;
    entry found;
    if (!sb_tensor_file_has(file, tensor->name))
        return fault(file, tensor->name, "is missing");
    if (!read_entry(file, tensor->name, &found) || !match_shape(file, &found, tensor))
        return false;
    if (found.type->whole != tensor->whole)
        return fault(file, found.name, "is %s, but must be %s", found.type->name,
                     tensor->whole ? "I32 or I64" : "F32, F16, BF16 or F64");
    float *values = allocate(count_values(tensor), file->error);
    if (values && read_values(file, &found, count_values(tensor), values))
        tensor->values = values;
    else
        free(values);
    json_object_del(file->header, tensor->name);
    return tensor->values != NULL;
}

bool sb_tensor_file_all_read(const sb_tensor_file *file) {
    return !json_object_size(file->header) ||
           fault(file, json_object_iter_key(json_object_iter(file->header)),
                 "belongs to no step of the model");
}

bool sb_tensors_write(FILE *stream, const sb_tensor *tensors, int count, sb_error *error) {
    json_t *header = json_object();
    json_int_t begin = 0;
    int failed = 0;
    for (const sb_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        const json_int_t end = begin + (json_int_t)(count_values(tensor) * sizeof(float));
        json_t *shape =
            json_pack(tensor->rank == 2 ? "[ii]" : "[i]", tensor->shape[0], tensor->shape[1]);
        failed |= json_object_set_new(header, tensor->name,
                                      json_pack("{s:s, s:o, s:[II]}", "dtype",
                                                tensor->whole ? "I32" : "F32", "shape", shape,
                                                "data_offsets", begin, end));
        begin = end;
    }
    char *text = failed ? NULL : json_dumps(header, JSON_COMPACT);
    json_decref(header);
    if (!text)
        return sb_fail(error, SB_DOES_NOT_FIT, "out of memory for a safetensors header");
    // Spaces pad the header, so that a reader that maps the file finds its values aligned.
    const uint64_t length = (strlen(text) + 7) / 8 * 8;
    fwrite(&length, sizeof length, 1, stream);
    fprintf(stream, "%-*s", (int)length, text);
    free(text);
    for (int i = 0; i < count; i++)
        fwrite(tensors[i].values, sizeof(float), count_values(&tensors[i]), stream);
    return true;
}
