// Lists in held memory, and searches of them. A `list` is evaluated more than once.
#ifndef SB_BENCH_COMMON_LIST_H
#define SB_BENCH_COMMON_LIST_H

#include <math.h>
#include <stdlib.h>

#define SB_LENGTH(array) (int)(sizeof(array) / sizeof *(array))

// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression): of types and declarations

// A list starts zeroed. SB_PUSH adds a zeroed item and points to it; the earlier items may move.
#define SB_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        int count;                                                                                 \
    }
#define SB_PUSH(list)                                                                              \
    ((typeof((list).items))sb_push(&(list).items, &(list).count, sizeof *(list).items))
#define SB_SORT(list, compare)                                                                     \
    ((list).count ? qsort((list).items, (list).count, sizeof *(list).items, compare) : (void)0)
__attribute__((returns_nonnull)) void *sb_push(void *items, int *count, size_t size);

// Each of these declares `item`, which points to one item after another.
#define SB_EACH(item, list)                                                                        \
    for (__auto_type item = (list).items; (item) && (item) < (list).items + (list).count; (item)++)
// The first item that meets the condition, or null.
#define SB_FIND(item, list, condition)                                                             \
    ({                                                                                             \
        typeof(&*(list).items) item##_found = NULL;                                                \
        SB_EACH (item, list)                                                                       \
            if (condition) {                                                                       \
                item##_found = item;                                                               \
                break;                                                                             \
            }                                                                                      \
        item##_found;                                                                              \
    })
// Of those that meet it, the first with the least key, or null. A key of NaN leaves an item out.
#define SB_LEAST(item, list, condition, key)                                                       \
    ({                                                                                             \
        typeof(&*(list).items) item##_least = NULL;                                                \
        double item##_bound = INFINITY;                                                            \
        SB_EACH (item, list)                                                                       \
            if ((condition) && (key) < item##_bound) {                                             \
                item##_bound = (key);                                                              \
                item##_least = item;                                                               \
            }                                                                                      \
        item##_least;                                                                              \
    })
#define SB_HOW_MANY(item, list, condition)                                                         \
    ({                                                                                             \
        int item##_count = 0;                                                                      \
        SB_EACH (item, list)                                                                       \
            item##_count += !!(condition);                                                         \
        item##_count;                                                                              \
    })

// NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression)

#endif
