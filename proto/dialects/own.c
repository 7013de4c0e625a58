/* Ours: [header, pixels] or [topic, header, pixels] (docs/protocol.md). */
#include "proto/dialects/dialect.h"

static bool recognise(const struct parcel *parcel) {
    (void)parcel;
    return true;
}

/* The topic only stands in for the header's "stream", so beside that one it may be anything. */
static bool read_header(const struct parcel *parcel, struct header *header, struct error *error) {
    const struct bytes *first = parcel->parts, *text = first + (parcel->count == 3);
    struct topic topic = {0};
    struct error topic_error;
    bool has_topic = parcel->count == 3 && first->size;
    bool topic_ok =
        has_topic && topic_parse((const char *)first->data, first->size, &topic, &topic_error);
    const char *fallback = topic_ok ? topic.stream.text : has_topic ? "" : parcel->stream.text;
    bool ok = parcel->json && text == first
                  ? header_read(parcel->json, fallback, header, error)
                  : header_parse(text->data, text->size, fallback, header, error);
    if (*header->stream.text)
        return ok;
    if (topic_ok)
        header->stream = topic.stream;
    return ok && FAIL(error, "in its topic part, %s", topic_error.text);
}

static bool read_own(const struct parcel *parcel, struct reading *reading, struct error *error) {
    size_t count = parcel->count;
    /* Even with a wrong number of parts, the header may tell whose loss this is. */
    bool ok = count && read_header(parcel, &reading->header, error);
    return count == 2 || count == 3
               ? ok
               : FAIL(error, "it has %zu part%s; send [header, pixels] as one multipart message",
                      count, count == 1 ? "" : "s");
}

const struct dialect dialect_own = {"rimlight", recognise, read_own, result_header_write,
                                    .has_topic = true};
