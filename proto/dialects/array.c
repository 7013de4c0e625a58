/* PSI's array-1.0, as areaDetector's ADZMQ uses it: [{htype, shape, type, frame, ...}, pixels]. */
#include <string.h>

#include "proto/base/words.h"
#include "proto/dialects/dialect.h"

#define HTYPE "array-1.0"

static bool recognise(const struct multipart *message) {
    return message->count == 2 && json_object_object_get(message->json, "htype") &&
           !json_object_object_get(message->json, "dtype");
}

/* The older forms list the dimensions in reverse, with the fastest-changing one first. */
static bool read_htype(json_object *json, bool *reversed, struct error *error) {
    static const char *const htypes[] = {HTYPE, "chunk-1.0", NULL};
    json_object *htype = json_object_object_get(json, "htype");
    bool is_list = json_object_is_type(htype, json_type_array);
    const char *name =
        json_object_get_string(is_list ? json_object_array_get_idx(htype, 0) : htype);
    int index = word_find(name ? name : "", htypes, "htype", error);
    *reversed = is_list || index == 1;
    return index >= 0;
}

/* PSI's description of the format spells the key in both ways. */
static bool read_byte_order(json_object *json, bool *big, struct error *error) {
    static const char *const orders[] = {"little", "big", NULL};
    const char *order = NULL, *other = NULL;
    if (!json_get_text(json, "endianness", &order, error) ||
        !json_get_text(json, "endianess", &other, error))
        return false;
    if (order && other && strcmp(order, other) != 0)
        return FAIL(error, "\"endianness\" is %.64s, but \"endianess\" is %.64s; give only one",
                    order, other);
    int index = word_find(order ? order : other ? other : *orders, orders, "endianness", error);
    *big = index == 1;
    return index >= 0;
}

static bool read_geometry(json_object *json, struct geometry *geometry, struct error *error) {
    static const char *const plain[] = {"", "raw", "none", NULL};
    struct description description = {0};
    const char *encoding = "";
    bool reversed = false, big = false;
    if (!read_htype(json, &reversed, error) ||
        !header_read_shape(json, reversed, &description, error) ||
        !json_get_text(json, "type", &description.dtype, error) ||
        !read_byte_order(json, &big, error) || !json_get_text(json, "encoding", &encoding, error))
        return false;
    if (word_find(encoding, plain, "encoding", error) < 0)
        return FAIL(error, "the encoding \"%.64s\" is not supported; send the pixels uncompressed",
                    encoding);
    if (!description.dtype)
        return FAIL(error, "the header has no \"type\"; give one such as \"uint16\"");
    if (!geometry_describe(geometry, &description, error))
        return false;
    geometry->encoding.big_endian |= big && geometry->encoding.pixel.sample != SAMPLE_U8;
    return true;
}

static bool read_array(const struct multipart *message, struct parsed_frame *parsed,
                       struct error *error) {
    static const char *const understood[] = {"htype",      "shape",     "type",    "frame",
                                             "endianness", "endianess", "encoding"};
    json_object *json = message->json;
    struct header *header = &parsed->header;
    if (!json_get_count(json, "frame", &header->frame, error))
        return false;
    header->has_frame = json_object_object_get(json, "frame");
    if (!read_geometry(json, &header->geometry, error))
        return false;
    for (size_t i = 0; i < COUNT(understood); i++)
        json_object_object_del(json, understood[i]);
    if (json_object_object_length(json))
        dialect_keep_optional_meta(json, header);
    return true;
}

/* The meta is omitted, because ADZMQ copies a header into a buffer of 1,024 bytes. */
static char *write_array(const struct result_header *result) {
    const struct header *header = &result->header;
    json_object *object = must(json_object_new_object());
    json_add_text(object, "htype", HTYPE);
    header_add_shape(object, &header->geometry);
    json_add_text(object, "type", sample_names[header->geometry.encoding.pixel.sample]);
    json_add_count(object, "frame", header->frame);
    json_add_text(object, "endianness", "little");
    json_add_text(object, "source", header->stream.text);
    return json_finish(object);
}

const struct dialect dialect_array = {HTYPE, recognise, read_array, write_array};
