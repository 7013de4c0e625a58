/* Reads CBOR in place, so that a length declared in the data never causes an allocation. Any thread
 * may call. */
#pragma once

#include "proto/dialects/dialect.h"

enum token_kind {
    TOKEN_NULL,
    TOKEN_COUNT,
    TOKEN_NEGATIVE,
    TOKEN_REAL,
    TOKEN_BOOLEAN,
    TOKEN_BYTES,
    TOKEN_TEXT,
    TOKEN_LIST,
    TOKEN_MAP,
    TOKEN_TAG,
    TOKEN_END,
    TOKEN_CHUNKS
};

#define UNCOUNTED UINT64_MAX

struct token {
    enum token_kind kind;
    uint64_t number; /* a value, a tag, or the number of items in a list or map (or UNCOUNTED) */
    double real;
    struct bytes bytes;
};

struct cursor {
    struct bytes rest;
    size_t tokens, text_bytes; /* the amounts read so far, which are limited */
};

bool cursor_peek(const struct cursor *cursor, struct token *token, struct error *error);

/* Reads the next token, which must be of this kind. `what` names the token in the error. */
bool cursor_expect(struct cursor *cursor, enum token_kind kind, const char *what,
                   struct token *token, struct error *error);

/* Whether a list or map has another item. It also counts that item, or consumes the end marker. */
bool cursor_has_item(struct cursor *cursor, struct token *collection);

/* Reads a whole item as JSON, which the caller releases with json_object_put. Tags are omitted, and
 * byte strings become null. */
bool cursor_take(struct cursor *cursor, json_object **value, struct error *error);

/* Returns the token's text, truncated if necessary and made printable. */
struct error token_text(const struct token *token);
