/* The binary records of the `local` socket (docs/protocol.md). Any thread may call. */
#pragma once

#include "proto/wire/header.h"

enum record_kind {
    RECORD_MESSAGE = 1, /* either: the tail is a message as JSON, then perhaps a zero and a body */
    RECORD_POOL,        /* daemon: `pool`, of `size` bytes, is the descriptor with this packet */
    RECORD_POOL_GONE,   /* daemon: `pool` will not be named again */
    RECORD_FRAME,       /* client: the tail is its meta */
    RECORD_ACK,         /* daemon: `id` and `outcome`; the tail is the reason */
    RECORD_RESULT,      /* daemon: lent under `id`; the tail is its meta */
    RECORD_RELEASE,     /* client: returns the result `id` */
};

enum { RECORD_HAS_FRAME = 1, RECORD_HAS_TIME = 2, RECORD_HAS_THRESHOLDS = 4 };

/* What the JSON header says of the pixels. Absent values are zero, and text is padded with zeros.
 */
struct layout {
    uint32_t width, height, channels, stride;
    char dtype[8], format[16];
};

/* Every kind has this form, little-endian, and leaves zero what it does not use. `tail` bytes
 * follow it. */
struct record {
    uint32_t kind, tail;
    uint64_t id;
    uint64_t pool, offset, size; /* where the pixels are */
    struct layout layout;
    uint32_t flags, outcome;
    uint64_t frame, time_ns, received_ns, seq, missing, revision;
    int32_t binning, origin_y, origin_x, packed_width;
    double thresholds[2];
};

_Static_assert(sizeof(struct record) == 168, "the wire has no padding");

/* Remembers the last layout, as a stream's seldom changes. Start with all zeros. */
struct layout_cache {
    struct layout layout;
    struct geometry geometry;
};

/* Fills in the text of a layout that has none. Either may be NULL. */
void layout_name(struct layout *layout, const char *dtype, const char *format);

/* Checks a layout from outside. */
bool layout_read(struct layout_cache *cache, const struct layout *layout, struct geometry *geometry,
                 struct error *error);

/* These fill in all but the kind, the id and where the pixels are. The tail is to be the meta. */
struct record record_of_frame(const struct header *header);
struct record record_of_result(const struct result_header *result);

/* The reverse, but for the names. Clear the header afterwards, whatever these return. */
bool record_read_frame(struct layout_cache *cache, const struct record *record, const char *tail,
                       struct header *header, struct error *error);
bool record_read_result(struct layout_cache *cache, const struct record *record, const char *tail,
                        struct result_header *result, struct error *error);
