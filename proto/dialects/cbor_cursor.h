/* Walks through CBOR where it lies, so that no length which it declares makes us allocate. Any
 * thread may call. */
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
    uint64_t number; /* or the tag, or the items of a list or map, which may be UNCOUNTED */
    double real;
    struct bytes bytes;
};

struct cursor {
    struct bytes rest;
    size_t tokens, text_bytes; /* so far, which have limits */
};

bool cursor_peek(const struct cursor *cursor, struct token *token, struct error *error);

/* Takes the next token, which must be of this kind. `what` names it in the error. */
bool cursor_expect(struct cursor *cursor, enum token_kind kind, const char *what,
                   struct token *token, struct error *error);

/* Whether a list or map has another item. It counts that off, or passes the end. */
bool cursor_has_item(struct cursor *cursor, struct token *collection);

/* Takes a whole item, which the caller puts. Tags are left out, and bytes become null. */
bool cursor_take(struct cursor *cursor, json_object **value, struct error *error);

/* As a string, cut short and made printable. */
struct error token_text(const struct token *token);
