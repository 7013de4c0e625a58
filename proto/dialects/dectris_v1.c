/* DECTRIS stream V1, which SIMPLON calls the legacy format. The first part of each message is JSON,
 * and its "htype" says which message it is:
 *   dheader-1.0      then the detector's configuration and tables, as far as header_detail asks
 *   dimage-1.0       then the image's description, its pixels, its times and an optional appendix
 *   dseries_end-1.0  alone */
#include <stdlib.h>
#include <string.h>

#include "proto/dialects/blocks.h"

enum { PART_CONFIGURATION = 1 };
enum { PART_DESCRIPTION = 1, PART_PIXELS, PART_TIMES, PART_APPENDIX };

static enum series_step step_of(const struct parcel *parcel) {
    static const char *const htypes[] = {[SERIES_START] = "dheader-1.0",
                                         [SERIES_IMAGE] = "dimage-1.0",
                                         [SERIES_END] = "dseries_end-1.0"};
    const char *htype = json_object_get_string(json_object_object_get(parcel->json, "htype"));
    for (enum series_step step = SERIES_START; htype && step <= SERIES_END; step++)
        if (strcmp(htype, htypes[step]) == 0)
            return step;
    return SERIES_NONE;
}

/* A header with a shape is one of our own, into which a relay has copied the detector's keys. */
static bool recognise(const struct parcel *parcel) {
    return step_of(parcel) && !json_object_object_get(parcel->json, "shape");
}

static json_object *parse_part(const struct parcel *parcel, size_t index, const char *what,
                               struct error *error) {
    const struct bytes *part = &parcel->parts[index];
    return header_check_size(part->size, error)
               ? json_parse_object(part->data, part->size, what, error)
               : NULL;
}

/* Returns 0 if the message does not say. In the two "enable" modes a trigger makes one image. */
static uint64_t count_images(const struct parcel *parcel) {
    struct error ignored;
    json_object *configuration = parse_part(parcel, PART_CONFIGURATION, "configuration", &ignored);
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
static bool read_encoding(const char *encoding, struct reading *reading, struct error *error) {
    static const char *const compressions[] = {"", "lz4", "bs8-lz4", "bs16-lz4", "bs32-lz4"};
    struct geometry *geometry = &reading->header.geometry;
    struct payload *payload = &reading->payload;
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
    payload->unpack = is_framed ? blocks_unpack : blocks_unpack_single;
    return !is_framed || blocks_check(payload, geometry_bytes(geometry), error);
}

static bool read_description(json_object *json, struct reading *reading, struct error *error) {
    struct description said = {0};
    const char *encoding = "";
    return header_read_shape(json, true, &said, error) &&
           json_get_text(json, "type", &said.dtype, error) &&
           json_get_text(json, "encoding", &encoding, error) &&
           geometry_describe(&reading->header.geometry, &said, error) &&
           read_encoding(encoding, reading, error);
}

/* The times and the appendix are optional, and a fault in them does not cost the pixels. */
static void read_meta(const struct parcel *parcel, struct header *header) {
    struct error ignored;
    json_object *meta = parcel->json, *times = parse_part(parcel, PART_TIMES, "times", &ignored);
    if (times) {
        json_object_object_foreach(times, key, value) {
            json_object_object_add(meta, key, json_object_get(value));
        }
    }
    json_object_put(times);
    json_object_object_del(meta, "htype");
    json_object_object_del(meta, "frame");
    const struct bytes *appendix = &parcel->parts[PART_APPENDIX];
    if (appendix->size > HEADER_BYTES_MAX) {
        dialect_note_omission(meta, "appendix");
    } else if (appendix->size) {
        char *text = must(strndup((const char *)appendix->data, appendix->size));
        json_add_unchecked(meta, "appendix", text);
        free(text);
    }
    dialect_keep_optional_meta(meta, header);
}

static bool read_image(const struct parcel *parcel, struct reading *reading, struct error *error) {
    struct header *header = &reading->header;
    if (!json_get_count(parcel->json, "frame", &header->frame, error))
        return false;
    header->has_frame = json_object_object_get(parcel->json, "frame");
    if (parcel->count <= PART_PIXELS)
        return FAIL(error,
                    "an image has %zu part%s instead of 4; a relay must pass on all the parts as "
                    "one message",
                    parcel->count, parcel->count == 1 ? "" : "s");
    reading->payload = (struct payload){PART_PIXELS, parcel->parts[PART_PIXELS]};
    json_object *description = parse_part(parcel, PART_DESCRIPTION, "image's description", error);
    bool ok = description && read_description(description, reading, error);
    json_object_put(description);
    read_meta(parcel, header);
    return ok;
}

static bool read_v1(const struct parcel *parcel, struct reading *reading, struct error *error) {
    struct series_mark *mark = &reading->series;
    struct error ignored;
    mark->step = step_of(parcel);
    json_get_count(parcel->json, "series", &mark->id, &ignored);
    if (mark->step == SERIES_IMAGE)
        return read_image(parcel, reading, error);
    mark->images = mark->step == SERIES_START ? count_images(parcel) : 0;
    reading->frames = 0;
    return true;
}

const struct dialect dialect_dectris_v1 = {"DECTRIS stream V1", recognise, read_v1};
