#include "proto/wire/record.h"

#include <stdio.h>
#include <string.h>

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
    const struct annotations *annotations = &result->annotations;
    struct record record = record_of_frame(&result->header);
    record.flags |= annotations->has_thresholds * RECORD_HAS_THRESHOLDS;
    record.received_ns = result->received_ns;
    record.seq = result->seq;
    record.missing = result->missing;
    record.revision = result->revision;
    record.binning = annotations->binning;
    record.origin_y = annotations->origin_y;
    record.origin_x = annotations->origin_x;
    record.packed_width = annotations->packed_width;
    memcpy(record.thresholds, annotations->thresholds, sizeof record.thresholds);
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
    *result = (struct result_header){
        .annotations = {record->binning,
                        record->origin_y,
                        record->origin_x,
                        record->packed_width,
                        record->flags & RECORD_HAS_THRESHOLDS,
                        {record->thresholds[0], record->thresholds[1]}},
        .received_ns = record->received_ns,
        .seq = record->seq,
        .missing = record->missing,
        .revision = record->revision,
    };
    return record_read_frame(cache, record, tail, &result->header, error);
}
