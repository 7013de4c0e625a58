/* The forms in which frames come and results go on plain sockets (docs/integrations.md). A new one
 * is a file, and a line in dialect.c. Any thread may call. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/header.h"

enum { MULTIPART_PARTS_MAX = 5, MULTIPART_FRAMES_MAX = 8 };

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* A message as it came. */
struct multipart {
    struct bytes parts[MULTIPART_PARTS_MAX]; /* the first ones */
    size_t count;
    struct name stream; /* for a frame that names none */
    size_t index;       /* of the frame that is wanted, where it holds several */
    json_object *json;  /* the first part, if it is an object; set by dialect_read */
};

/* Where a frame's pixels are. */
struct payload {
    size_t part;
    struct bytes bytes;
    /* NULL if they are plain. Else it is slow, and returns memory for the caller to free, or NULL.
     */
    void *(*decompress)(const struct payload *payload, const struct geometry *geometry,
                        struct error *error);
    size_t element; /* the bytes that were shuffled as one */
};

/* A detector sends its images in series, numbered from 0, between a start and an end message. */
enum series_step { SERIES_NONE, SERIES_START, SERIES_IMAGE, SERIES_END };

struct series_mark {
    enum series_step step;
    uint64_t id;
    uint64_t images; /* that a start announces; 0 if it does not say */
};

struct parsed_frame {
    size_t frames; /* in the message; some have none */
    struct header header;
    struct payload payload;
    struct series_mark series;
};

struct dialect {
    const char *name;
    bool (*recognise)(const struct multipart *message);
    bool (*read)(const struct multipart *message, struct parsed_frame *parsed, struct error *error);

    /* Optional. The header of a result, which the caller frees. */
    char *(*write)(const struct result_header *result);
    bool has_topic; /* a part before the header */
    bool is_bgr;
};

extern const struct dialect dialect_native, dialect_imagezmq, dialect_array, dialect_dectris,
    dialect_dectris_v1;

/* One that can write, or NULL. */
const struct dialect *dialect_find(const char *name, struct error *error);

/* Reads in the dialect given or, with NULL, in whichever it is. Nothing is unpacked yet. Clear the
 * header afterwards; even on failure it has the stream and number, if those could be read. */
bool dialect_read(const struct dialect *dialect, struct multipart *message,
                  struct parsed_frame *parsed, struct error *error);

/* For dialects: makes `value` the header's meta. */
bool dialect_keep_meta(json_object *value, struct header *header, struct error *error);

/* The same, but a value that is too large is replaced by a note, so that the frame is kept. */
void dialect_keep_optional_meta(json_object *value, struct header *header);

/* Adds the note to `meta` that `what` was left out because of its size. */
void dialect_note_omission(json_object *meta, const char *what);
