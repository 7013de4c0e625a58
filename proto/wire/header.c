#include "proto/wire/header.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/json.h"
#include "proto/base/quantity.h"
#include "proto/value/table.h"
#include "proto/wire/fields.h"

bool header_read_shape(json_object *object, bool reversed, struct description *description,
                       struct error *error) {
    uint64_t *const shape[] = {&description->height, &description->width, &description->channels};
    json_object *list = json_object_object_get(object, "shape");
    if (!list)
        return FAIL(error, "the header has no \"shape\"; give [height, width]");
    size_t count = json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
    if (count != 2 && count != 3)
        return FAIL(error, "\"shape\" is %.64s; give [height, width] or [height, width, channels]",
                    json_text(list));
    for (size_t i = 0; i < count; i++)
        if (!json_as_count(json_object_array_get_idx(list, i), "shape",
                           shape[reversed ? count - 1 - i : i], error))
            return false;
    return count == 2 || description->channels ||
           FAIL(error, "\"shape\" has 0 channels; give 1 or 3");
}

static bool read_geometry(json_object *object, const char *columns, struct geometry *geometry,
                          struct error *error) {
    struct description description = {0};
    if (!header_read_shape(object, false, &description, error) ||
        !json_get_text(object, "dtype", &description.dtype, error) ||
        !json_get_text(object, "format", &description.format, error) ||
        !json_get_count(object, "stride", &description.stride, error))
        return false;
    if (*columns)
        return table_describe(geometry, &description, columns, error);
    /* A producer may use the key "columns" for its own purposes, but only results have both keys.
     */
    if (json_object_object_get(object, "columns") && json_object_object_get(object, "instance"))
        return FAIL(error, "this result is a table, and a chain needs an image; send an output "
                           "that has no measuring stage");
    return geometry_describe(geometry, &description, error);
}

/* Reads the stream and the frame number first, because they are needed even if the rest is wrong.
 */
static bool read_header(json_object *object, const char *fallback_stream, const char *columns,
                        struct header *header, struct error *error) {
    if (!json_get_name(object, "stream", &header->stream, error))
        return false;
    if (!*header->stream.text)
        snprintf(header->stream.text, sizeof header->stream.text, "%s", fallback_stream);
    if (!json_get_count(object, "frame", &header->frame, error))
        return false;
    header->has_frame = json_object_object_get(object, "frame") != NULL;
    if (!json_get_count(object, "time_ns", &header->time_ns, error))
        return false;
    header->has_time = json_object_object_get(object, "time_ns") != NULL;
    json_object *meta = NULL;
    if (json_object_object_get_ex(object, "meta", &meta))
        header->meta = must(strdup(json_text(meta))); /* escaping may have lengthened it */
    return (!header->meta || header_check_size(strlen(header->meta), error)) &&
           read_geometry(object, columns, &header->geometry, error);
}

bool header_read(json_object *object, const char *fallback_stream, struct header *header,
                 struct error *error) {
    return read_header(object, fallback_stream, "", header, error);
}

bool header_check_size(size_t size, struct error *error) {
    return size <= HEADER_BYTES_MAX ||
           FAIL(error,
                "a header of %s bytes exceeds the limit of %s; send the header before "
                "the pixels, and keep \"meta\" small",
                grouped(size).text, size_text(HEADER_BYTES_MAX).text);
}

bool header_parse(const void *text, size_t size, const char *fallback_stream, struct header *header,
                  struct error *error) {
    *header = (struct header){0};
    if (!header_check_size(size, error))
        return false;
    json_object *object = json_parse_object(text, size, "header", error);
    bool ok = object && header_read(object, fallback_stream, header, error);
    json_object_put(object);
    return ok;
}

bool result_header_parse(const void *text, size_t size, struct result_header *result,
                         struct error *error) {
    *result = (struct result_header){0};
    json_object *object = json_parse_object(text, size, "header", error);
    bool ok =
        object && fields_read_json(object, result, error) &&
        read_header(object, DEFAULT_STREAM, result->annotations.columns, &result->header, error);
    json_object_put(object);
    return ok;
}

void header_add_shape(json_object *object, const struct geometry *geometry) {
    int shape[] = {geometry->height, geometry->width, encoding_samples(&geometry->encoding)};
    json_object *list = json_add_list(object, "shape");
    for (int i = 0; i < (shape[2] > 1 ? 3 : 2); i++)
        json_object_array_add(list, must(json_object_new_int(shape[i])));
}

static json_object *header_object(const struct header *header) {
    const struct geometry *geometry = &header->geometry;
    const struct encoding *encoding = &geometry->encoding;
    json_object *object = must(json_object_new_object());
    header_add_shape(object, geometry);
    json_add_text(object, "dtype", dtype_name(encoding->pixel.sample, encoding->big_endian));
    json_add_text(object, "format", format_name(encoding));
    if (geometry->stride)
        json_add_count(object, "stride", geometry->stride);
    json_add_text(object, "stream", header->stream.text);
    if (header->has_frame)
        json_add_count(object, "frame", header->frame);
    if (header->has_time)
        json_add_count(object, "time_ns", header->time_ns);
    if (header->meta)
        (header->meta_unchecked ? json_add_unchecked : json_add_verbatim)(object, "meta",
                                                                          header->meta);
    return object;
}

char *header_write(const struct header *header) {
    return json_finish(header_object(header));
}

char *result_header_write(const struct result_header *result) {
    json_object *object = header_object(&result->header);
    fields_write_json(result, object);
    return json_finish(object);
}

void header_clear(struct header *header) {
    free(header->meta);
    header->meta = NULL;
}
