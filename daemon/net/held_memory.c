#include "daemon/net/held_memory.h"

#include <search.h>
#include <stdlib.h>

enum { RECORD_BYTES = 4096 }; /* an estimate for a result's own record and its header's text */

struct held_block {
    uintptr_t address;
    size_t bytes, users;
};

static int compare(const void *a, const void *b) {
    const struct held_block *first = a, *second = b;
    return (first->address > second->address) - (first->address < second->address);
}

static void add_block(struct held_memory *held, const void *address, size_t bytes) {
    struct held_block key = {(uintptr_t)address, bytes};
    struct held_block **block = must(tsearch(&key, &held->blocks, compare));
    if (*block == &key) {
        *block = must(malloc(sizeof key));
        **block = key;
        held->bytes += bytes;
    }
    (*block)->users++;
}

static void remove_block(struct held_memory *held, const void *address) {
    struct held_block key = {(uintptr_t)address};
    struct held_block *block = *(struct held_block **)must(tfind(&key, &held->blocks, compare));
    if (--block->users)
        return;
    held->bytes -= block->bytes;
    tdelete(&key, &held->blocks, compare);
    free(block);
}

/* The meta is stored once by itself, and once in the header's text. */
static size_t record_bytes(const struct result *result) {
    return RECORD_BYTES + 2 * (result_size(result) - result->pixels.bytes);
}

void held_memory_add(struct held_memory *held, const struct result *result) {
    add_block(held, result, record_bytes(result));
    add_block(held, result->pixels.owner, result->pixels.owner_bytes);
}

void held_memory_remove(struct held_memory *held, const struct result *result) {
    remove_block(held, result);
    remove_block(held, result->pixels.owner);
}

size_t held_memory_alone(const struct result *result) {
    return record_bytes(result) + result->pixels.owner_bytes;
}
