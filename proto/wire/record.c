#include "proto/wire/record.h"

#include <string.h>

#include "proto/wire/fields.h"

void layout_name(struct layout *layout, const char *dtype, const char *format) {
    if (dtype)
        memcpy(layout->dtype, dtype, strnlen(dtype, sizeof layout->dtype));
    if (format)
        memcpy(layout->format, format, strnlen(format, sizeof layout->format));
}

static struct layout layout_of(const struct geometry *geometry) {
    const struct encoding *encoding = &geometry->encoding;
    struct layout layout = {geometry->width, geometry->height, encoding_samples(encoding),
                            geometry->stride};
    const char *dtype = dtype_name(encoding->pixel.sample, encoding->big_endian);
    layout_name(&layout, dtype, format_name(encoding));
    return layout;
}

bool layout_read(struct layout_cache *cache, const struct layout *layout, struct geometry *geometry,
                 struct error *error) {
    if (!cache->geometry.width || memcmp(&cache->layout, layout, sizeof *layout) != 0) {
        char dtype[sizeof layout->dtype + 1] = "", format[sizeof layout->format + 1] = "";
        memcpy(dtype, layout->dtype, sizeof layout->dtype);
        memcpy(format, layout->format, sizeof layout->format);
        struct description description = {layout->width,  layout->height, layout->channels,
                                          layout->stride, dtype,          format};
        if (!geometry_describe(&cache->geometry, &description, error))
            return false;
        cache->layout = *layout;
    }
    *geometry = cache->geometry;
    return true;
}

struct record record_of_frame(const struct header *header) {
    return (struct record){
        .tail = header->meta ? strlen(header->meta) : 0,
        .layout = layout_of(&header->geometry),
        .flags = header->has_frame * RECORD_HAS_FRAME | header->has_time * RECORD_HAS_TIME,
        .frame = header->frame,
        .time_ns = header->time_ns,
    };
}

struct record record_of_result(const struct result_header *result) {
    struct record record = record_of_frame(&result->header);
    for (const struct header_field *field = result_fields; field->key; field++) {
        if (!field->record_offset || !field_is_present(field, result))
            continue;
        record.flags |= field->flag;
        memcpy((char *)&record + field->record_offset, (const char *)result + field->value.offset,
               field->value.size);
    }
    return record;
}

bool record_read_frame(struct layout_cache *cache, const struct record *record, const char *tail,
                       struct header *header, struct error *error) {
    *header = (struct header){.has_frame = record->flags & RECORD_HAS_FRAME,
                              .has_time = record->flags & RECORD_HAS_TIME,
                              .frame = record->frame,
                              .time_ns = record->time_ns,
                              .meta_unchecked = true};
    if (!header_check_size(record->tail, error))
        return false;
    header->meta = record->tail ? must(strndup(tail, record->tail)) : NULL;
    return layout_read(cache, &record->layout, &header->geometry, error) &&
           geometry_check_size(&header->geometry, record->size, error);
}

bool record_read_result(struct layout_cache *cache, const struct record *record, const char *tail,
                        struct result_header *result, struct error *error) {
    *result = (struct result_header){0};
    for (const struct header_field *field = result_fields; field->key; field++) {
        if (!field->record_offset || (field->flag & ~record->flags))
            continue;
        field_mark_present(field, result);
        memcpy((char *)result + field->value.offset, (const char *)record + field->record_offset,
               field->value.size);
    }
    return record_read_frame(cache, record, tail, &result->header, error);
}
