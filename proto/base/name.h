/* Names of streams and outputs, and the topics made of them. Any thread may call. */
#pragma once

#include "proto/base/base.h"

#define DEFAULT_STREAM "default"
#define DEFAULT_OUTPUT "main"

enum { NAME_LENGTH_MAX = 64 };

/* A valid name, or empty if none was given. */
struct name {
    char text[NAME_LENGTH_MAX + 1];
};

struct topic {
    struct name stream, output;
};

/* `what` says in the error what the name is for: "stream" or "output". */
bool name_parse(const char *text, size_t length, const char *what, struct name *name,
                struct error *error);

bool name_equal(const struct name *a, const struct name *b);
bool topic_equal(const struct topic *a, const struct topic *b);

/* Parses STREAM or STREAM/OUTPUT, with or without a final slash. The output defaults to
 * DEFAULT_OUTPUT. */
bool topic_parse(const char *text, size_t length, struct topic *topic, struct error *error);

struct topic_text {
    char text[sizeof(struct topic) + 1];
};

/* STREAM/OUTPUT/, as on the wire. */
struct topic_text topic_text(const struct topic *topic);

enum { OUTPUT_STREAMS_MAX = 16 };

/* The streams that an output takes. Start with all zeros, which stands for all streams. */
struct stream_list {
    struct name names[OUTPUT_STREAMS_MAX];
    size_t count;
};

bool stream_list_add(struct stream_list *list, const char *text, size_t length,
                     struct error *error);

/* Whether the stream is named in the list. */
bool stream_list_has(const struct stream_list *list, const struct name *stream);
