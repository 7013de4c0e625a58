/* A result on its way out. The endpoints and subscribers that it goes to share it. */
#pragma once

#include "daemon/net/byte_account.h"
#include "proto/wire/header.h"
#include "proto/wire/region.h"

/* The slot that holds a result. */
struct pixels {
    void *data;
    size_t weight; /* the memory that it takes */
    const struct region *region;
    size_t offset;
    void *owner;
    void (*give_back)(void *owner);
    void (*forfeit)(void *owner); /* before that: someone may go on reading it */
};

struct result {
    struct result_header header;
    struct topic topic;
    struct pixels pixels;
    char *chain;
    char *text; /* the header as JSON, once someone has needed it */
    struct byte_account *account;
    size_t users;
    bool leads;   /* it is the first of its batch */
    bool sampled; /* its frame is one of those that viewers get */
};

/* Copies the header and the chain's text. It is on the tab for as long as it lasts. */
struct result *result_create(const struct result_header *header, const char *chain,
                             const struct pixels *pixels, struct byte_account *account);

/* Adds a user, and returns the result. The last to leave destroys it. */
struct result *result_share(struct result *result);
void result_leave(struct result *result);

/* The bytes that it keeps in memory. */
size_t result_size(const struct result *result);

/* Its header in our own dialect, which it keeps. */
const char *result_text(struct result *result);
