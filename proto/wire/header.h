/* The JSON header that travels with each frame and each result (docs/protocol.md). Any thread may
 * call. */
#pragma once

#include "proto/base/name.h"
#include "proto/value/annotations.h"
#include "proto/value/geometry.h"

enum { HEADER_BYTES_MAX = 64 * 1024 };

/* A producer's description of a frame. */
struct header {
    struct geometry geometry;
    struct name stream; /* empty if not given */
    bool has_frame, has_time;
    uint64_t frame, time_ns;
    /* Frames that the source is known to have lost just before this one, beyond what the numbers
     * show, such as the first images of a detector's series. A dialect sets it, and the stream
     * counts it as a gap in the numbering. It is never written to the wire. */
    uint64_t skipped;
    char *meta;          /* JSON text, or NULL; header_clear frees it */
    bool meta_unchecked; /* `meta` was not validated, and may not be JSON */
};

/* To add a field, add a member here or to struct annotations, and one line to fields.c. */
struct result_header {
    struct header header;
    struct annotations annotations;
    struct name output, instance;
    uint64_t received_ns, seq, missing, revision;
};

bool header_check_size(size_t size, struct error *error);

/* Call header_clear afterwards, even if this fails. After a failure the header still holds the
 * stream and the frame number if they could be read, so that the loss can be counted. If the text
 * names no stream, `fallback_stream` is used. The stream is empty if its name is invalid or the
 * text is not a JSON object. */
bool header_parse(const void *text, size_t size, const char *fallback_stream, struct header *header,
                  struct error *error);

/* Like header_parse, but reads a JSON object into a header that is initialized to zeros. */
struct json_object;
bool header_read(struct json_object *object, const char *fallback_stream, struct header *header,
                 struct error *error);

/* Reads "shape". With `reversed`, the list starts with the channels and ends with the height. */
bool header_read_shape(struct json_object *object, bool reversed, struct description *description,
                       struct error *error);
void header_add_shape(struct json_object *object, const struct geometry *geometry);

/* Call header_clear on `result->header` afterwards, even if this fails. */
bool result_header_parse(const void *text, size_t size, struct result_header *result,
                         struct error *error);

/* The caller frees the text. */
char *header_write(const struct header *header);
char *result_header_write(const struct result_header *result);

void header_clear(struct header *header);
