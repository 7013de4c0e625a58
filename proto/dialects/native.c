/* Rimlight's own dialect: [header, pixels] or [topic, header, pixels] (docs/protocol.md). */
#include "proto/dialects/dialect.h"

static bool recognise(const struct multipart *message) {
    (void)message;
    return true;
}

/* The topic is only a default for the header's "stream". If the header names a stream, the topic
 * may be any text. */
static bool read_header(const struct multipart *message, struct header *header,
                        struct error *error) {
    const struct bytes *first = message->parts, *text = first + (message->count == 3);
    struct topic topic = {0};
    struct error topic_error;
    bool has_topic = message->count == 3 && first->size;
    bool topic_ok =
        has_topic && topic_parse((const char *)first->data, first->size, &topic, &topic_error);
    const char *fallback = topic_ok ? topic.stream.text : has_topic ? "" : message->stream.text;
    bool ok = message->json && text == first
                  ? header_read(message->json, fallback, header, error)
                  : header_parse(text->data, text->size, fallback, header, error);
    if (*header->stream.text)
        return ok;
    if (topic_ok)
        header->stream = topic.stream;
    return ok && FAIL(error, "in its topic part, %s", topic_error.text);
}

static bool read_native(const struct multipart *message, struct parsed_frame *parsed,
                        struct error *error) {
    size_t count = message->count;
    /* Even with a wrong number of parts, the header may say which stream has lost a frame. */
    bool ok = count && read_header(message, &parsed->header, error);
    return count == 2 || count == 3
               ? ok
               : FAIL(error, "it has %zu part%s; send [header, pixels] as one multipart message",
                      count, count == 1 ? "" : "s");
}

const struct dialect dialect_native = {"rimlight", recognise, read_native, result_header_write,
                                       .has_topic = true};
