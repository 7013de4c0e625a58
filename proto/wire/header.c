#include "proto/wire/header.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/json.h"
#include "proto/base/quantity.h"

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

static bool read_geometry(json_object *object, struct geometry *geometry, struct error *error) {
    struct description description = {0};
    if (!header_read_shape(object, false, &description, error) ||
        !json_get_text(object, "dtype", &description.dtype, error) ||
        !json_get_text(object, "format", &description.format, error) ||
        !json_get_count(object, "stride", &description.stride, error))
        return false;
    return geometry_describe(geometry, &description, error);
}

/* The stream and the number come first: they are wanted even if the rest is wrong. */
bool header_read(json_object *object, const char *fallback_stream, struct header *header,
                 struct error *error) {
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
        header->meta = must(strdup(json_text(meta))); /* which escaping may have made longer */
    return (!header->meta || header_check_size(strlen(header->meta), error)) &&
           read_geometry(object, &header->geometry, error);
}

bool header_check_size(size_t size, struct error *error) {
    return size <= HEADER_BYTES_MAX ||
           FAIL(error,
                "a header of %s bytes is past the limit of %s; send the header before "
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

static void read_annotations(json_object *object, struct annotations *annotations) {
    json_object *origin = json_object_object_get(object, "origin");
    json_object *thresholds = json_object_object_get(object, "thresholds");
    annotations->has_thresholds = json_object_is_type(thresholds, json_type_array);
    for (size_t i = 0; annotations->has_thresholds && i < COUNT(annotations->thresholds); i++)
        annotations->thresholds[i] =
            json_object_get_double(json_object_array_get_idx(thresholds, i));
    annotations->packed_width = json_object_get_int(json_object_object_get(object, "packed_width"));
    annotations->binning = json_object_get_int(json_object_object_get(object, "binning"));
    if (json_object_is_type(origin, json_type_array)) {
        annotations->origin_y = json_object_get_int(json_object_array_get_idx(origin, 0));
        annotations->origin_x = json_object_get_int(json_object_array_get_idx(origin, 1));
    }
}

bool result_header_parse(const void *text, size_t size, struct result_header *result,
                         struct error *error) {
    *result = (struct result_header){0};
    json_object *object = json_parse_object(text, size, "header", error);
    bool ok = object && header_read(object, DEFAULT_STREAM, &result->header, error) &&
              json_get_name(object, "output", &result->output, error) &&
              json_get_name(object, "instance", &result->instance, error) &&
              json_get_count(object, "received_ns", &result->received_ns, error) &&
              json_get_count(object, "seq", &result->seq, error) &&
              json_get_count(object, "missing", &result->missing, error) &&
              json_get_count(object, "revision", &result->revision, error);
    if (ok)
        read_annotations(object, &result->annotations);
    json_object_put(object);
    return ok;
}

static void add_integers(json_object *object, const char *key, const int *values, size_t count) {
    json_object *list = must(json_object_new_array_ext((int)count));
    for (size_t i = 0; i < count; i++)
        json_object_array_add(list, must(json_object_new_int(values[i])));
    json_object_object_add(object, key, list);
}

void header_add_shape(json_object *object, const struct geometry *geometry) {
    int shape[] = {geometry->height, geometry->width, encoding_samples(&geometry->encoding)};
    add_integers(object, "shape", shape, shape[2] > 1 ? 3 : 2);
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

static void add_annotations(json_object *object, const struct annotations *annotations) {
    if (annotations->binning) {
        add_integers(object, "origin", (int[]){annotations->origin_y, annotations->origin_x}, 2);
        json_add_count(object, "binning", (uint64_t)annotations->binning);
    }
    if (annotations->packed_width)
        json_add_count(object, "packed_width", (uint64_t)annotations->packed_width);
    if (annotations->has_thresholds) {
        json_object *list = must(json_object_new_array_ext(COUNT(annotations->thresholds)));
        for (size_t i = 0; i < COUNT(annotations->thresholds); i++)
            json_object_array_add(list, json_object_new_double(annotations->thresholds[i]));
        json_object_object_add(object, "thresholds", list);
    }
}

char *result_header_write(const struct result_header *result) {
    json_object *object = header_object(&result->header);
    json_add_text(object, "output", result->output.text);
    json_add_count(object, "received_ns", result->received_ns);
    add_annotations(object, &result->annotations);
    json_add_count(object, "seq", result->seq);
    json_add_count(object, "missing", result->missing);
    json_add_count(object, "revision", result->revision);
    json_add_text(object, "instance", result->instance.text);
    return json_finish(object);
}

void header_clear(struct header *header) {
    free(header->meta);
    header->meta = NULL;
}
