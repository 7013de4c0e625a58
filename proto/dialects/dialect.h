/* A dialect is a message format for frames and results on plain ZeroMQ sockets
 * (docs/integrations.md). To add one, write a source file and list the dialect in dialect.c. Any
 * thread may call. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/header.h"

enum { MULTIPART_PARTS_MAX = 5, MULTIPART_FRAMES_MAX = 8 };

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* A ZeroMQ message as it was received. The caller owns the bytes. */
struct multipart {
    struct bytes parts[MULTIPART_PARTS_MAX]; /* further parts are only counted */
    size_t count;
    struct name stream; /* the stream of a frame that names none */
    size_t index;       /* which frame to read, if the message holds several */
    json_object *json;  /* the first part, if it is an object; set by dialect_read */
};

/* Where a frame's pixels are. */
struct payload {
    size_t part;
    struct bytes bytes;
    /* NULL if the pixels are not compressed. The function is slow. It returns memory that the
     * caller frees, or NULL on failure. */
    void *(*decompress)(const struct payload *payload, const struct geometry *geometry,
                        struct error *error);
    size_t element; /* the element size of bitshuffle, in bytes */
};

/* A detector sends its images in series, numbered from 0, between a start and an end message. */
enum series_step { SERIES_NONE, SERIES_START, SERIES_IMAGE, SERIES_END };

struct series_mark {
    enum series_step step;
    uint64_t id;
    uint64_t images; /* the number that a start message announces, or 0 */
};

struct parsed_frame {
    size_t frames; /* how many the message holds, which may be 0 */
    struct header header;
    struct payload payload;
    struct series_mark series;
};

struct dialect {
    const char *name;
    bool (*recognise)(const struct multipart *message);
    bool (*read)(const struct multipart *message, struct parsed_frame *parsed, struct error *error);

    /* Optional. Returns the header of a result, which the caller frees. */
    char *(*write)(const struct result_header *result);
    bool has_topic; /* whether a topic part precedes the header */
    bool is_bgr;
};

extern const struct dialect dialect_native, dialect_imagezmq, dialect_array, dialect_dectris,
    dialect_dectris_v1;

/* Returns the dialect of this name if it can write results, and otherwise NULL. */
const struct dialect *dialect_find(const char *name, struct error *error);

/* Reads one frame in the given dialect, or detects the dialect if that is NULL. The pixels are not
 * decompressed yet. The caller clears the header afterwards. Even on failure, the header holds the
 * stream and the frame number if those could be read. */
bool dialect_read(const struct dialect *dialect, struct multipart *message,
                  struct parsed_frame *parsed, struct error *error);

/* The functions below are for the dialects themselves. This one stores `value` as the header's
 * meta. */
bool dialect_keep_meta(json_object *value, struct header *header, struct error *error);

/* The same, but a value that is too large is replaced by a note, so that the frame is kept. */
void dialect_keep_optional_meta(json_object *value, struct header *header);

/* Adds the note to `meta` that `what` was left out because of its size. */
void dialect_note_omission(json_object *meta, const char *what);
