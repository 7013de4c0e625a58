/* A result that is being sent. It is reference-counted, because several endpoints and subscribers
 * can share it. */
#pragma once

#include "proto/wire/header.h"
#include "proto/wire/region.h"

/* The slot that holds a result. */
struct pixels {
    void *data;
    size_t bytes; /* the bytes of memory that the result occupies */
    const struct region *region;
    size_t offset;
    void *owner;
    size_t owner_bytes; /* the whole slot, which the results of a batch share */
    void (*release)(void *owner);
    /* Called before the release if a client may keep reading the slot. */
    void (*retire)(void *owner);
};

struct result {
    struct result_header header;
    struct topic topic;
    struct pixels pixels;
    char *chain;
    char *text; /* the header as JSON; NULL until it is first needed */
    size_t references;
    bool sampled; /* whether its frame is one of the sample that viewers get */
};

/* Copies the header and the chain's text. The caller gets the first reference. */
struct result *result_create(const struct result_header *header, const char *chain,
                             const struct pixels *pixels);

/* These add and drop a reference. Dropping the last one frees the result. */
struct result *result_ref(struct result *result);
void result_unref(struct result *result);

/* Returns the bytes of memory that the result's pixels and meta occupy. */
size_t result_size(const struct result *result);

/* Returns the header in the native dialect. The result owns the text. */
const char *result_text(struct result *result);
