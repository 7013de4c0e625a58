/* The JSON header that travels with each frame and each result (docs/protocol.md). Any thread may
 * call. */
#pragma once

#include "proto/base/name.h"
#include "proto/value/annotations.h"
#include "proto/value/geometry.h"

enum { HEADER_BYTES_MAX = 64 * 1024 };

/* What a producer says of a frame. */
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
    bool meta_unchecked; /* it may be any bytes */
};

struct result_header {
    struct header header;
    struct annotations annotations;
    struct name output, instance;
    uint64_t received_ns, seq, missing, revision;
};

bool header_check_size(size_t size, struct error *error);

/* Clear the header afterwards, whatever this returns. Even on failure it holds the stream and the
 * frame number if those could be read, so that the loss can be booked. The stream is the header's,
 * else `fallback_stream`; it is empty if it is not valid, or if the header is no JSON object. */
bool header_parse(const void *text, size_t size, const char *fallback_stream, struct header *header,
                  struct error *error);

/* The same from a JSON object, into a header that is all zeros. */
struct json_object;
bool header_read(struct json_object *object, const char *fallback_stream, struct header *header,
                 struct error *error);

/* "shape", which with `reversed` runs from the channels to the height. */
bool header_read_shape(struct json_object *object, bool reversed, struct description *description,
                       struct error *error);
void header_add_shape(struct json_object *object, const struct geometry *geometry);

/* Clear `result->header` afterwards, whatever this returns. */
bool result_header_parse(const void *text, size_t size, struct result_header *result,
                         struct error *error);

/* The caller frees the text. */
char *header_write(const struct header *header);
char *result_header_write(const struct result_header *result);

void header_clear(struct header *header);
