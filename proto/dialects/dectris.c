/* DECTRIS stream V2: one part, a CBOR map. An `image` has a frame for each channel. */
#include <stdlib.h>
#include <string.h>

#include "proto/base/words.h"
#include "proto/dialects/cbor_cursor.h"
#include "proto/dialects/lz4_blocks.h"

#define MARK "\xD9\xD9\xF7"

enum { TAG_ARRAY = 40, TAG_UINT8 = 64, TAG_UINT16 = 69, TAG_UINT32 = 70, TAG_COMPRESSED = 56500 };

static bool recognise(const struct multipart *message) {
    return message->count == 1 && message->parts->size >= strlen(MARK) &&
           memcmp(message->parts->data, MARK, strlen(MARK)) == 0;
}

static bool expect_number(struct cursor *cursor, enum token_kind kind, uint64_t number,
                          const char *what, struct error *error) {
    struct token token;
    return cursor_expect(cursor, kind, what, &token, error) &&
           (token.number == number ||
            FAIL(error, "the CBOR has an unexpected item in place of %s", what));
}

/* [algorithm, element size, bytes] */
static bool read_compressed(struct cursor *cursor, struct parsed_frame *parsed,
                            struct error *error) {
    static const char *const algorithms[] = {"lz4", "bslz4", NULL};
    struct token name, element, data;
    if (!expect_number(cursor, TOKEN_TAG, TAG_COMPRESSED, "the pixels", error) ||
        !expect_number(cursor, TOKEN_LIST, 3, "the compressed pixels", error) ||
        !cursor_expect(cursor, TOKEN_TEXT, "an algorithm", &name, error) ||
        !cursor_expect(cursor, TOKEN_COUNT, "an element size", &element, error) ||
        !cursor_expect(cursor, TOKEN_BYTES, "the compressed bytes", &data, error))
        return false;
    int shuffled = word_find(token_text(&name).text, algorithms, "compression", error);
    if (shuffled < 0)
        return false;
    if (shuffled && (!element.number || element.number > 4 || element.number == 3))
        return FAIL(error, "bslz4 has elements of %ju bytes; the size must be 1, 2 or 4",
                    (uintmax_t)element.number);
    parsed->payload =
        (struct payload){0, data.bytes, lz4_blocks_decompress, shuffled ? element.number : 0};
    return lz4_blocks_check(&parsed->payload, geometry_bytes(&parsed->header.geometry), error);
}

/* [[rows, columns], typed array] */
static bool read_channel(struct cursor *cursor, struct parsed_frame *parsed, struct error *error) {
    struct token rows, columns, type, pixels;
    if (!expect_number(cursor, TOKEN_TAG, TAG_ARRAY, "a channel's array", error) ||
        !expect_number(cursor, TOKEN_LIST, 2, "a shape and pixels", error) ||
        !expect_number(cursor, TOKEN_LIST, 2, "[rows, columns]", error) ||
        !cursor_expect(cursor, TOKEN_COUNT, "the rows", &rows, error) ||
        !cursor_expect(cursor, TOKEN_COUNT, "the columns", &columns, error) ||
        !cursor_expect(cursor, TOKEN_TAG, "a typed array", &type, error))
        return false;
    if (type.number != TAG_UINT8 && type.number != TAG_UINT16 && type.number != TAG_UINT32)
        return FAIL(error, "typed arrays of tag %ju are not supported, only 64, 69 and 70",
                    (uintmax_t)type.number);
    struct encoding encoding = {{type.number == TAG_UINT8    ? SAMPLE_U8
                                 : type.number == TAG_UINT16 ? SAMPLE_U16
                                                             : SAMPLE_U32,
                                 1}};
    if (!geometry_init(&parsed->header.geometry, columns.number, rows.number, &encoding, 0,
                       error) ||
        !cursor_peek(cursor, &pixels, error))
        return false;
    parsed->payload = (struct payload){0, pixels.bytes};
    return pixels.kind == TOKEN_BYTES || read_compressed(cursor, parsed, error);
}

/* The first channel uses the stream's name. The others are named STREAM.CHANNEL. */
static bool name_channel(const struct multipart *message, const char *channel,
                         struct header *header, struct error *error) {
    char *name = text_format("%s.%s", message->stream.text, channel);
    bool ok = !message->index || name_parse(name, strlen(name), "stream", &header->stream, error);
    if (!ok)
        header->stream = (struct name){""};
    free(name);
    return ok;
}

/* Reads a map, and points `wanted` at the value that has this key or, if `key` is NULL, this
 * index. */
static bool take_map(struct cursor *cursor, const char *key, size_t index, json_object *others,
                     struct cursor *wanted, size_t *count, struct error *error) {
    struct token map, name;
    bool ok = cursor_expect(cursor, TOKEN_MAP, "a map", &map, error);
    for (*count = 0; ok && cursor_has_item(cursor, &map); ++*count) {
        json_object *value = NULL;
        if (!cursor_expect(cursor, TOKEN_TEXT, "a key", &name, error))
            return false;
        struct error text = token_text(&name);
        bool is_wanted = key ? strcmp(text.text, key) == 0 : *count == index;
        if (is_wanted)
            *wanted = *cursor;
        ok = cursor_take(cursor, &value, error);
        if (key && !is_wanted)
            json_object_object_add(others, text.text, value);
        else
            json_object_put(value);
        if (!key && is_wanted)
            json_add_text(others, "channel", text.text);
    }
    return ok;
}

static struct series_mark read_mark(json_object *keys, enum series_step step) {
    struct series_mark mark = {step};
    struct error ignored; /* without these numbers the images are still good */
    json_get_count(keys, "series_id", &mark.id, &ignored);
    json_get_count(keys, "number_of_images", &mark.images, &ignored);
    return mark;
}

static bool read_message(const struct multipart *message, json_object *meta,
                         struct parsed_frame *parsed, struct error *error) {
    static const char *const types[] = {"image", "start", "end", NULL};
    static const enum series_step steps[] = {SERIES_IMAGE, SERIES_START, SERIES_END};
    struct cursor cursor = {{message->parts->data + strlen(MARK),
                             message->parts->size - strlen(MARK)}},
                  data = {0}, channel = {0};
    struct header *header = &parsed->header;
    const char *type = "", *name = "";
    size_t count = 0;
    /* A start message may exceed the cursor's limits, but its type comes first and is still
     * read. */
    struct error damage;
    bool whole = take_map(&cursor, "data", 0, meta, &data, &count, &damage);
    int index = json_get_text(meta, "type", &type, error)
                    ? word_find(type, types, "type of message", error)
                    : -1;
    if (index >= 0)
        parsed->series = read_mark(meta, steps[index]);
    if (!whole && index <= 0)
        return FAIL(error, "%s", damage.text);
    if (index != 0) {
        parsed->frames = index < 0;
        return index > 0;
    }
    json_object_object_del(meta, "type");
    if (!json_get_count(meta, "image_id", &header->frame, error))
        return false;
    header->has_frame = json_object_object_get(meta, "image_id");
    if (data.rest.data && !take_map(&data, NULL, message->index, meta, &channel, &count, error))
        return false;
    if (!channel.rest.data || count > MULTIPART_FRAMES_MAX)
        return FAIL(error, "an image needs \"data\" with 1 to %d channels", MULTIPART_FRAMES_MAX);
    parsed->frames = count;
    return json_get_text(meta, "channel", &name, error) &&
           name_channel(message, name, header, error) && read_channel(&channel, parsed, error) &&
           dialect_keep_meta(meta, header, error);
}

static bool read_dectris(const struct multipart *message, struct parsed_frame *parsed,
                         struct error *error) {
    json_object *meta = must(json_object_new_object());
    bool ok = read_message(message, meta, parsed, error);
    json_object_put(meta);
    return ok;
}

const struct dialect dialect_dectris = {"DECTRIS stream V2", recognise, read_dectris};
