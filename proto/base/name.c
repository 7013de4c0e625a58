#include "proto/base/name.h"

#include <string.h>
#include <sys/param.h>

bool name_parse(const char *text, size_t length, const char *what, struct name *name,
                struct error *error) {
    static const char allowed[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-";
    struct name parsed = {0};
    memcpy(parsed.text, text, MIN(length, (size_t)NAME_LENGTH_MAX));
    if (!length || strspn(parsed.text, allowed) != length)
        return FAIL(error,
                    "\"%s\" is not a valid %s name; use 1 to %d letters, digits, '.', '_' or '-'",
                    parsed.text, what, NAME_LENGTH_MAX);
    *name = parsed;
    return true;
}

bool name_equal(const struct name *a, const struct name *b) {
    return strcmp(a->text, b->text) == 0;
}

bool topic_equal(const struct topic *a, const struct topic *b) {
    return name_equal(&a->stream, &b->stream) && name_equal(&a->output, &b->output);
}

bool topic_parse(const char *text, size_t length, struct topic *topic, struct error *error) {
    if (length && text[length - 1] == '/')
        length--;
    const char *slash = memchr(text, '/', length);
    size_t first = slash ? (size_t)(slash - text) : length;
    topic->output = (struct name){DEFAULT_OUTPUT};
    return name_parse(text, first, "stream", &topic->stream, error) &&
           (!slash || name_parse(slash + 1, length - first - 1, "output", &topic->output, error));
}

struct topic_text topic_text(const struct topic *topic) {
    struct topic_text out;
    stpcpy(stpcpy(stpcpy(stpcpy(out.text, topic->stream.text), "/"), topic->output.text), "/");
    return out;
}

bool stream_list_add(struct stream_list *list, const char *text, size_t length,
                     struct error *error) {
    struct name name;
    if (!name_parse(text, length, "stream", &name, error))
        return false;
    if (stream_list_has(list, &name))
        return true;
    if (list->count == OUTPUT_STREAMS_MAX)
        return FAIL(error, "the limit is %d streams; name none to select all streams",
                    OUTPUT_STREAMS_MAX);
    list->names[list->count++] = name;
    return true;
}

bool stream_list_has(const struct stream_list *list, const struct name *stream) {
    for (size_t i = 0; i < list->count; i++)
        if (name_equal(&list->names[i], stream))
            return true;
    return false;
}
