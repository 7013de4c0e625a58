#include "proto/wire/record.h"

#include <string.h>
#include <sys/param.h>

#include "proto/value/table.h"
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

/* `columns` is empty for an image. */
static bool describe(const struct layout *layout, const char *columns, struct geometry *geometry,
                     struct error *error) {
    char dtype[sizeof layout->dtype + 1] = "", format[sizeof layout->format + 1] = "";
    memcpy(dtype, layout->dtype, sizeof layout->dtype);
    memcpy(format, layout->format, sizeof layout->format);
    struct description description = {layout->width,  layout->height, layout->channels,
                                      layout->stride, dtype,          format};
    return *columns ? table_describe(geometry, &description, columns, error)
                    : geometry_describe(geometry, &description, error);
}

bool layout_read(struct layout_cache *cache, const struct layout *layout, struct geometry *geometry,
                 struct error *error) {
    if (!cache->geometry.width || memcmp(&cache->layout, layout, sizeof *layout) != 0) {
        if (!describe(layout, "", &cache->geometry, error))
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

struct result_record record_of_result(const struct result_header *result, bool with_extension) {
    struct result_record whole = {record_of_frame(&result->header)};
    size_t size =
        fields_write_record(result, &whole, with_extension ? sizeof whole : sizeof whole.record);
    whole.record.outcome = size - sizeof whole.record;
    whole.record.tail += whole.record.outcome;
    return whole;
}

static bool read_header(struct layout_cache *cache, const struct record *record, const char *tail,
                        const char *columns, struct header *header, struct error *error) {
    *header = (struct header){.has_frame = record->flags & RECORD_HAS_FRAME,
                              .has_time = record->flags & RECORD_HAS_TIME,
                              .frame = record->frame,
                              .time_ns = record->time_ns,
                              .meta_unchecked = true};
    if (!header_check_size(record->tail, error))
        return false;
    header->meta = record->tail ? must(strndup(tail, record->tail)) : NULL;
    return (*columns ? describe(&record->layout, columns, &header->geometry, error)
                     : layout_read(cache, &record->layout, &header->geometry, error)) &&
           geometry_check_size(&header->geometry, record->size, error);
}

bool record_read_frame(struct layout_cache *cache, const struct record *record, const char *tail,
                       struct header *header, struct error *error) {
    return read_header(cache, record, tail, "", header, error);
}

bool record_read_result(struct layout_cache *cache, const struct record *record, const char *tail,
                        const struct annotations *chain, struct result_header *result,
                        struct error *error) {
    *result = (struct result_header){.annotations = *chain};
    if (record->outcome > record->tail)
        return FAIL(error, "the record's extension is longer than its tail");
    struct result_record whole = {*record};
    memcpy(whole.extension, tail, MIN(record->outcome, sizeof whole.extension));
    whole.record.tail -= record->outcome;
    fields_read_record(&whole, result);
    return read_header(cache, &whole.record, tail + record->outcome, chain->columns,
                       &result->header, error);
}
