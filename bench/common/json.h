// Jansson values for figures and text that may be missing, and short ways to get at fields.
#ifndef SB_BENCH_COMMON_JSON_H
#define SB_BENCH_COMMON_JSON_H

#include <jansson.h>

#include "bench/common/held.h"

// Null for NaN and infinity.
static inline json_t *sb_json_real(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static inline json_t *sb_json_integer_if(bool known, long long value) {
    return known ? json_integer(value) : json_null();
}

// Null for no text. JSON must be UTF-8, which a path need not be: then only its ASCII is kept.
static inline json_t *sb_json_text(const char *text) {
    json_t *string = text && *text ? json_string(text) : json_null();
    char *ascii = string ? NULL : (char *)sb_format("%s", text);
    for (char *c = ascii; c && *c; c++)
        *c = *c & 0x80 ? '?' : *c;
    return string ?: json_string(ascii);
}

// "" for a field that is not text.
static inline const char *sb_text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline bool sb_text_is(const json_t *object, const char *key, const char *text) {
    return strcmp(sb_text_at(object, key), text) == 0;
}

// NaN for a field that is not a number.
static inline double sb_real_at(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static inline int sb_int_at(const json_t *object, const char *key) {
    return (int)json_integer_value(json_object_get(object, key));
}

#endif
