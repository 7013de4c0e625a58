/* The binary records of the `local` socket (docs/protocol.md). Any thread may call. */
#pragma once

#include "proto/wire/header.h"

enum record_kind {
    RECORD_MESSAGE = 1, /* both ways; the tail is JSON, optionally with a zero byte and a body */
    RECORD_POOL,        /* daemon: this packet's descriptor is the pool `pool`, of `size` bytes */
    RECORD_POOL_GONE,   /* daemon: the pool `pool` will not be used again */
    RECORD_FRAME,       /* client: a frame; the tail is its meta */
    RECORD_ACK,         /* daemon: the `outcome` of the frame `id`; the tail is the reason */
    RECORD_RESULT,      /* daemon: a result, to be released by its `id`; see struct result_record */
    RECORD_RELEASE,     /* client: the result `id` is no longer in use */
    RECORD_QUEUE, /* both ways; it moves the connection to a shared queue, and only channel.c sees
                     it */
};

enum { RECORD_HAS_FRAME = 1, RECORD_HAS_TIME = 2 }; /* result_fields has further flags */

/* The binary form of a geometry. Absent values are zero, and text is padded with zeros. */
struct layout {
    uint32_t width, height, channels, stride;
    char dtype[8], format[16];
};

/* Every kind of record has this little-endian form, with zeros in the fields that it does not use.
 * The record is followed by its tail, which has `tail` bytes. */
struct record {
    uint32_t kind, tail;
    uint64_t id;
    uint64_t pool, offset, size; /* where the pixels are */
    struct layout layout;
    uint32_t flags, outcome;
    uint64_t frame, time_ns;
    unsigned char fields[64]; /* laid out by result_fields in fields.c */
};

_Static_assert(sizeof(struct record) == 168, "the size is part of the protocol");

/* The tail of a RECORD_RESULT starts with `outcome` bytes of further fields, the extension. The
 * rest of the tail is the meta. Only a client that announced `tables` gets an extension. */
struct result_record {
    struct record record;
    unsigned char extension[96];
};

/* Remembers the last layout, because a stream's layout seldom changes. Initialize it to zeros. */
struct layout_cache {
    struct layout layout;
    struct geometry geometry;
};

/* Sets the dtype and the format of a layout that has neither yet. Either may be NULL. */
void layout_name(struct layout *layout, const char *dtype, const char *format);

/* Validates an untrusted layout, and converts it to a geometry. */
bool layout_read(struct layout_cache *cache, const struct layout *layout, struct geometry *geometry,
                 struct error *error);

/* These fill in everything except `kind`, `id`, `pool`, `offset` and `size`. Send the header's
 * meta as the tail. */
struct record record_of_frame(const struct header *header);
struct result_record record_of_result(const struct result_header *result, bool with_extension);

/* These convert a record to a header, without the names of the stream, output and instance. Call
 * header_clear afterwards, even if they fail. `chain` is the annotations of the last `chain`
 * message. */
bool record_read_frame(struct layout_cache *cache, const struct record *record, const char *tail,
                       struct header *header, struct error *error);
bool record_read_result(struct layout_cache *cache, const struct record *record, const char *tail,
                        const struct annotations *chain, struct result_header *result,
                        struct error *error);
