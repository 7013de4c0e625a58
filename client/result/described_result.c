#include "client/result/described_result.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/value/table.h"

void described_result_fill(struct described_result *described) {
    const struct header *header = &described->header.header;
    const struct geometry *geometry = &header->geometry;
    const struct annotations *annotations = &described->header.annotations;
    if (is_table(annotations)) {
        described->columns = must(malloc(sizeof *described->columns));
        columns_split(annotations->columns, described->columns);
    }
    described->result = (rim_result){
        .frame = {.width = geometry->width,
                  .height = geometry->height,
                  .channels = geometry->encoding.pixel.channels,
                  .dtype = sample_names[geometry->encoding.pixel.sample],
                  .format = described->columns ? NULL : format_name(&geometry->encoding),
                  .has_number = true,
                  .number = header->frame,
                  .time_ns = header->time_ns,
                  .meta = header->meta},
        .pixels = described->result.pixels,
        .size = geometry_bytes(geometry),
        .received_ns = described->header.received_ns,
        .seq = described->header.seq,
        .revision = described->header.revision,
        .chain = described->chain,
        .columns = described->columns ? described->columns->names : NULL,
        .unit = annotations->unit,
        .truncated = annotations->truncated,
        .level = annotations->has_level ? annotations->level : NAN,
        .frames = annotations->frames,
        .first_frame = annotations->first_frame,
        .mapping = {1, 0, 0, 0, 1, 0},
    };
    if (annotations->has_mapping)
        memcpy(described->result.mapping, annotations->mapping, sizeof annotations->mapping);
}

const char *described_result_header(struct described_result *described) {
    if (!described->header_text)
        described->header_text = result_header_write(&described->header);
    return described->header_text;
}

void described_result_clear(struct described_result *described) {
    header_clear(&described->header.header);
    free(described->header_text);
    free(described->chain);
    free(described->columns);
}

/* Both libraries export these two, so a program that links both can get either one's. They read
 * only the public fields, which are the same in every release. */

int rim_result_column(const rim_result *result, const char *name) {
    for (uint32_t i = 0; result->columns && i < result->frame.width; i++)
        if (strcmp(result->columns[i], name) == 0)
            return (int)i;
    return -1;
}

double rim_result_value(const rim_result *result, size_t row, int column) {
    const rim_frame *frame = &result->frame;
    if (!result->columns || row >= frame->height || column < 0 || (uint32_t)column >= frame->width)
        return NAN;
    enum sample sample = strcmp(frame->dtype, sample_names[SAMPLE_F32]) ? SAMPLE_F64 : SAMPLE_F32;
    struct geometry geometry = {(int)frame->width, (int)frame->height, {{sample, 1}}};
    return table_cell(&geometry, result->pixels, (int)row, column);
}
