#include "proto/dialects/cbor_cursor.h"

#include <cbor.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/quantity.h"

enum { DEPTH_MAX = 32, TOKENS_MAX = HEADER_BYTES_MAX };

#define ON(name, type, ...)                                                                        \
    static void on_##name(void *token, type value) {                                               \
        *(struct token *)token = (struct token){__VA_ARGS__};                                      \
    }
#define ON_MARK(name, ...)                                                                         \
    static void on_##name(void *token) {                                                           \
        *(struct token *)token = (struct token){__VA_ARGS__};                                      \
    }
#define ON_INTEGERS(bits)                                                                          \
    ON(uint##bits, uint##bits##_t, TOKEN_COUNT, value)                                             \
    ON(negint##bits, uint##bits##_t, TOKEN_NEGATIVE, value)

ON_INTEGERS(8)
ON_INTEGERS(16)
ON_INTEGERS(32)
ON_INTEGERS(64)
ON(list, size_t, TOKEN_LIST, MIN(value, UNCOUNTED - 1))
ON(map, size_t, TOKEN_MAP, MIN(value, UNCOUNTED - 1))
ON(tag, uint64_t, TOKEN_TAG, value)
ON(single, float, TOKEN_REAL, 0, value)
ON(real, double, TOKEN_REAL, 0, value)
ON(boolean, bool, TOKEN_BOOLEAN, value)
ON_MARK(open_list, TOKEN_LIST, UNCOUNTED)
ON_MARK(open_map, TOKEN_MAP, UNCOUNTED)
ON_MARK(end, TOKEN_END)
ON_MARK(chunks, TOKEN_CHUNKS)
ON_MARK(null, TOKEN_NULL)

static void on_bytes(void *token, cbor_data data, size_t size) {
    *(struct token *)token = (struct token){TOKEN_BYTES, .bytes = {data, size}};
}

static void on_text(void *token, cbor_data data, size_t size) {
    *(struct token *)token = (struct token){TOKEN_TEXT, .bytes = {data, size}};
}

static bool next(struct cursor *cursor, struct token *token, struct error *error) {
    static const struct cbor_callbacks callbacks = {
        .uint8 = on_uint8,
        .uint16 = on_uint16,
        .uint32 = on_uint32,
        .uint64 = on_uint64,
        .negint8 = on_negint8,
        .negint16 = on_negint16,
        .negint32 = on_negint32,
        .negint64 = on_negint64,
        .byte_string = on_bytes,
        .byte_string_start = on_chunks,
        .string = on_text,
        .string_start = on_chunks,
        .array_start = on_list,
        .indef_array_start = on_open_list,
        .map_start = on_map,
        .indef_map_start = on_open_map,
        .tag = on_tag,
        .float2 = on_single,
        .float4 = on_single,
        .float8 = on_real,
        .undefined = on_null,
        .null = on_null,
        .boolean = on_boolean,
        .indef_break = on_end,
    };
    struct bytes *rest = &cursor->rest;
    *token = (struct token){0};
    if (++cursor->tokens > TOKENS_MAX)
        return FAIL(error, "the CBOR is past the limit of %d items; keep user_data small",
                    TOKENS_MAX);
    struct cbor_decoder_result result =
        cbor_stream_decode(rest->data, rest->size, &callbacks, token);
    if (result.status != CBOR_DECODER_FINISHED || result.read > rest->size ||
        token->bytes.size > result.read)
        return FAIL(error, "the CBOR is %s",
                    result.status == CBOR_DECODER_ERROR ? "damaged" : "truncated");
    cursor->text_bytes += token->kind == TOKEN_TEXT ? token->bytes.size : 0;
    if (cursor->text_bytes > HEADER_BYTES_MAX)
        return FAIL(error, "the CBOR is past the limit of %s of text; keep user_data small",
                    size_text(HEADER_BYTES_MAX).text);
    *rest = (struct bytes){rest->data + result.read, rest->size - result.read};
    return token->kind != TOKEN_CHUNKS ||
           FAIL(error, "the CBOR has a string in chunks; send each string in one piece");
}

bool cursor_peek(const struct cursor *cursor, struct token *token, struct error *error) {
    struct cursor copy = *cursor;
    return next(&copy, token, error);
}

bool cursor_expect(struct cursor *cursor, enum token_kind kind, const char *what,
                   struct token *token, struct error *error) {
    return next(cursor, token, error) &&
           (token->kind == kind ||
            FAIL(error, "the CBOR has an unexpected item in place of %s", what));
}

bool cursor_has_item(struct cursor *cursor, struct token *collection) {
    struct token token;
    struct error later; /* the error is reported when the item is read */
    if (collection->number != UNCOUNTED)
        return collection->number && collection->number--;
    return !cursor_peek(cursor, &token, &later) || token.kind != TOKEN_END ||
           !next(cursor, &token, &later);
}

struct error token_text(const struct token *token) {
    struct error text;
    error_set(&text, "%.*s", (int)MIN(token->bytes.size, sizeof text.text),
              (const char *)token->bytes.data);
    return text;
}

static json_object *text_of(const struct token *token) {
    struct error ignored;
    json_object *text = must(json_object_new_string_len((const char *)token->bytes.data,
                                                        (int)token->bytes.size)),
                *again = NULL;
    const char *quoted = json_text(text);
    bool is_utf8 = json_parse(quoted, strlen(quoted), "text", &again, &ignored);
    json_object_put(again);
    if (!is_utf8)
        json_object_set_string(text, token_text(token).text);
    return text;
}

/* Keys are converted to text. With nested keys, the escaping would double in size at each level. */
static bool check_key(json_object *key, struct error *error) {
    return (!json_object_is_type(key, json_type_object) &&
            !json_object_is_type(key, json_type_array)) ||
           FAIL(error, "the CBOR has a map or a list for a key");
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth has a limit */
static bool take(struct cursor *cursor, int depth, json_object **value, struct error *error) {
    struct token token = {TOKEN_TAG};
    *value = NULL;
    while (token.kind == TOKEN_TAG)
        if (!next(cursor, &token, error))
            return false;
    if (token.kind == TOKEN_END || depth > DEPTH_MAX)
        return FAIL(error, "the CBOR is damaged, or nested more than %d deep", DEPTH_MAX);
    bool is_map = token.kind == TOKEN_MAP, ok = true;
    *value = token.kind == TOKEN_COUNT ? json_object_new_uint64(token.number)
             : token.kind == TOKEN_NEGATIVE
                 ? json_object_new_int64(-1 - (int64_t)MIN(token.number, (uint64_t)INT64_MAX))
             : token.kind == TOKEN_REAL    ? json_object_new_double(token.real)
             : token.kind == TOKEN_BOOLEAN ? json_object_new_boolean(token.number > 0)
             : token.kind == TOKEN_TEXT    ? text_of(&token)
             : token.kind == TOKEN_LIST    ? json_object_new_array()
             : is_map                      ? json_object_new_object()
                                           : NULL;
    while (ok && (is_map || token.kind == TOKEN_LIST) && cursor_has_item(cursor, &token)) {
        json_object *key = NULL, *item = NULL;
        ok = (!is_map || take(cursor, depth + 1, &key, error)) && check_key(key, error) &&
             take(cursor, depth + 1, &item, error);
        if (!ok)
            json_object_put(item);
        else if (is_map)
            json_object_object_add(*value, key ? json_object_get_string(key) : "null", item);
        else
            json_object_array_add(*value, item);
        json_object_put(key);
    }
    return ok;
}

bool cursor_take(struct cursor *cursor, json_object **value, struct error *error) {
    return take(cursor, 0, value, error);
}
