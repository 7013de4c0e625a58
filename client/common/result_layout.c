#include "client/common/result_layout.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct geometry result_geometry(const rim_result *result) {
    const rim_frame *frame = &result->frame;
    struct geometry geometry = {(int)frame->width, (int)frame->height,
                                .encoding.pixel.channels = (int)frame->channels};
    struct encoding *encoding = &geometry.encoding;
    struct error impossible; /* the library has checked the header */
    dtype_parse(frame->dtype, &encoding->pixel.sample, &encoding->big_endian, &impossible);
    return geometry;
}

bool result_table(const rim_result *result, struct table_record *table) {
    if (!result->columns)
        return false;
    const rim_frame *frame = &result->frame;
    enum sample sample =
        strcmp(frame->dtype, sample_names[SAMPLE_F32]) == 0 ? SAMPLE_F32 : SAMPLE_F64;
    *table =
        (struct table_record){.frame = frame->number,
                              .time_ns = frame->time_ns,
                              .revision = result->revision,
                              .geometry = {(int)frame->width, (int)frame->height, {{sample, 1}}},
                              .annotations.truncated = result->truncated,
                              .cells = result->pixels};
    snprintf(table->annotations.unit, sizeof table->annotations.unit, "%s", result->unit);
    char *end = table->annotations.columns; /* the library has checked that the names fit */
    for (size_t i = 0; i < frame->width; i++)
        end = stpcpy(stpcpy(end, i ? " " : ""), result->columns[i]);
    return true;
}

double result_pixel_size(const rim_result *result) {
    static const char option[] = " pixel=";
    const char *last_stage = strrchr(result->chain, '|');
    const char *found = strcasestr(last_stage ? last_stage : result->chain, option);
    double size = found ? strtod(found + strlen(option), NULL) : 1;
    return size > 0 ? size : 1;
}
