/* Keeps freed objects of one size for reuse. At hundreds of thousands of frames a second, malloc
 * would take a fifth of the loop's time. Only the loop's thread may call. */
#pragma once

#include <stdlib.h>

#include "proto/base/base.h"

/* AddressSanitizer can find a use after free only if the object really is freed. */
#ifdef __SANITIZE_ADDRESS__
enum { FREE_LIST_KEEPS = false };
#else
enum { FREE_LIST_KEEPS = true };
#endif

/* Start with all zeros. */
struct free_list {
    size_t count;
    void *objects[2048];
};

static inline void *free_list_take(struct free_list *list, size_t size) {
    return list->count ? list->objects[--list->count] : must(malloc(size));
}

static inline void free_list_put(struct free_list *list, void *object) {
    if (FREE_LIST_KEEPS && list->count < COUNT(list->objects))
        list->objects[list->count++] = object;
    else
        free(object);
}
