/* DECTRIS stream V1, which SIMPLON calls the legacy format. The first part of each message is JSON,
 * and its "htype" says which message it is:
 *   dheader-1.0      then the detector's configuration and tables, as far as header_detail asks
 *   dimage-1.0       then the image's description, its pixels, its times and an optional appendix
 *   dseries_end-1.0  alone */
#include <stdlib.h>
#include <string.h>

#include "proto/dialects/lz4_blocks.h"

enum { PART_CONFIGURATION = 1 };
enum { PART_DESCRIPTION = 1, PART_PIXELS, PART_TIMES, PART_APPENDIX };

static enum series_step step_of(const struct multipart *message) {
    static const char *const htypes[] = {[SERIES_START] = "dheader-1.0",
                                         [SERIES_IMAGE] = "dimage-1.0",
                                         [SERIES_END] = "dseries_end-1.0"};
    const char *htype = json_object_get_string(json_object_object_get(message->json, "htype"));
    for (enum series_step step = SERIES_START; htype && step <= SERIES_END; step++)
        if (strcmp(htype, htypes[step]) == 0)
            return step;
    return SERIES_NONE;
}

/* A header with a shape is a native one, into which a relay has copied the detector's keys. */
static bool recognise(const struct multipart *message) {
    return step_of(message) && !json_object_object_get(message->json, "shape");
}

static json_object *parse_part(const struct multipart *message, size_t index, const char *what,
                               struct error *error) {
    const struct bytes *part = &message->parts[index];
    return header_check_size(part->size, error)
               ? json_parse_object(part->data, part->size, what, error)
               : NULL;
}

/* Returns 0 if the message does not say. In the two "enable" modes a trigger makes one image. */
static uint64_t count_images(const struct multipart *message) {
    struct error ignored;
    json_object *configuration = parse_part(message, PART_CONFIGURATION, "configuration", &ignored);
    uint64_t images = 0, triggers = 1, total = 0;
    const char *mode = "";
    json_get_count(configuration, "nimages", &images, &ignored);
    json_get_count(configuration, "ntrigger", &triggers, &ignored);
    json_get_text(configuration, "trigger_mode", &mode, &ignored);
    if (strcmp(mode, "inte") == 0 || strcmp(mode, "exte") == 0)
        images = 1;
    json_object_put(configuration);
    return __builtin_mul_overflow(images, triggers, &total) ? 0 : total;
}

/* An encoding is a compression followed by the byte order, as in "bs16-lz4<". */
static bool read_encoding(const char *encoding, struct parsed_frame *parsed, struct error *error) {
    static const char *const compressions[] = {"", "lz4", "bs8-lz4", "bs16-lz4", "bs32-lz4"};
    struct geometry *geometry = &parsed->header.geometry;
    struct payload *payload = &parsed->payload;
    size_t length = strcspn(encoding, "<>"), index = 0;
    while (index < COUNT(compressions) && (strlen(compressions[index]) != length ||
                                           memcmp(encoding, compressions[index], length) != 0))
        index++;
    if (index == COUNT(compressions) || strlen(encoding) > length + 1)
        return FAIL(error,
                    "the encoding \"%.64s\" is not supported; set the detector's compression to "
                    "bslz4 or lz4",
                    encoding);
    geometry->encoding.big_endian =
        encoding[length] == '>' && geometry->encoding.pixel.sample != SAMPLE_U8;
    if (!index)
        return true;
    payload->element = index > 1 ? (size_t)1 << (index - 2) : 0;
    /* Plain LZ4 is one block without framing. A block cannot begin with a zero, as framing does. */
    bool is_framed = payload->element || !payload->bytes.size || !*payload->bytes.data;
    payload->decompress = is_framed ? lz4_blocks_decompress : lz4_blocks_decompress_single;
    return !is_framed || lz4_blocks_check(payload, geometry_bytes(geometry), error);
}

static bool read_description(json_object *json, struct parsed_frame *parsed, struct error *error) {
    struct description description = {0};
    const char *encoding = "";
    return header_read_shape(json, true, &description, error) &&
           json_get_text(json, "type", &description.dtype, error) &&
           json_get_text(json, "encoding", &encoding, error) &&
           geometry_describe(&parsed->header.geometry, &description, error) &&
           read_encoding(encoding, parsed, error);
}

/* The times and the appendix are optional, so an error in them does not reject the frame. */
static void read_meta(const struct multipart *message, struct header *header) {
    struct error ignored;
    json_object *meta = message->json, *times = parse_part(message, PART_TIMES, "times", &ignored);
    if (times) {
        json_object_object_foreach(times, key, value) {
            json_object_object_add(meta, key, json_object_get(value));
        }
    }
    json_object_put(times);
    json_object_object_del(meta, "htype");
    json_object_object_del(meta, "frame");
    const struct bytes *appendix = &message->parts[PART_APPENDIX];
    if (appendix->size > HEADER_BYTES_MAX) {
        dialect_note_omission(meta, "appendix");
    } else if (appendix->size) {
        char *text = must(strndup((const char *)appendix->data, appendix->size));
        json_add_unchecked(meta, "appendix", text);
        free(text);
    }
    dialect_keep_optional_meta(meta, header);
}

static bool read_image(const struct multipart *message, struct parsed_frame *parsed,
                       struct error *error) {
    struct header *header = &parsed->header;
    if (!json_get_count(message->json, "frame", &header->frame, error))
        return false;
    header->has_frame = json_object_object_get(message->json, "frame");
    if (message->count <= PART_PIXELS)
        return FAIL(error,
                    "an image has %zu part%s instead of 4; a relay must pass on all the parts as "
                    "one message",
                    message->count, message->count == 1 ? "" : "s");
    parsed->payload = (struct payload){PART_PIXELS, message->parts[PART_PIXELS]};
    json_object *description = parse_part(message, PART_DESCRIPTION, "image's description", error);
    bool ok = description && read_description(description, parsed, error);
    json_object_put(description);
    read_meta(message, header);
    return ok;
}

static bool read_v1(const struct multipart *message, struct parsed_frame *parsed,
                    struct error *error) {
    struct series_mark *mark = &parsed->series;
    struct error ignored;
    mark->step = step_of(message);
    json_get_count(message->json, "series", &mark->id, &ignored);
    if (mark->step == SERIES_IMAGE)
        return read_image(message, parsed, error);
    mark->images = mark->step == SERIES_START ? count_images(message) : 0;
    parsed->frames = 0;
    return true;
}

const struct dialect dialect_dectris_v1 = {"DECTRIS stream V1", recognise, read_v1};
