/* ADZMQ prints {"htype":..., "type":..., "shape":..., "ndattr":{"NAME":VALUE,...}} without a JSON
 * library. A float may be nan or inf, a string is not escaped, and an 8-bit integer is a raw byte.
 * The attributes come last, so nothing in them can change how the pixels are read. */
#include "proto/dialects/adzmq.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define OPENING "{\"htype\":"
#define ATTRIBUTES "\"ndattr\":{"
#define CLOSING "}}"

enum { DESCRIPTION_BYTES_MAX = 1024 }; /* of the keys that come before the attributes */

/* If `text` begins with "NAME": this returns the place of the value, and otherwise NULL. */
static const char *skip_name(const char *text, const char *end) {
    const char *quote =
        text < end && *text == '"' ? memchr(text + 1, '"', (size_t)(end - text - 1)) : NULL;
    return quote && quote + 1 < end && quote[1] == ':' ? quote + 2 : NULL;
}

static const char *skip_comma(const char *comma, const char *end) {
    return comma + 1 < end && comma[1] == ' ' ? comma + 2 : comma + 1;
}

/* A value ends at the comma before the next name, because its own quotes cannot be trusted. */
static const char *find_end_of_value(const char *value, const char *end) {
    while (value < end && !(*value == ',' && skip_name(skip_comma(value, end), end)))
        value++;
    return value;
}

static json_object *read_value(const char *text, size_t size) {
    json_object *value = NULL;
    struct error printable;
    if (size < 2 || *text != '"' || text[size - 1] != '"') {
        json_parse(text, size, "attribute", &value, &printable);
        return value;
    }
    error_set(&printable, "%.*s", (int)size - 2, text + 1);
    return must(json_object_new_string(printable.text));
}

static void read_members(const char *text, const char *end, json_object *object) {
    for (const char *value = NULL; (value = skip_name(text, end));) {
        const char *comma = find_end_of_value(value, end);
        struct error name;
        error_set(&name, "%.*s", (int)(value - text - strlen("\"\":")), text + 1);
        json_object_object_add(object, name.text, read_value(value, (size_t)(comma - value)));
        text = comma < end ? skip_comma(comma, end) : end;
    }
}

json_object *adzmq_parse(const struct bytes *header) {
    const char *text = (const char *)header->data, *end = text + header->size;
    const char *key = memmem(text, MIN(header->size, (size_t)DESCRIPTION_BYTES_MAX), ATTRIBUTES,
                             strlen(ATTRIBUTES));
    if (!key || memcmp(text, OPENING, strlen(OPENING)) != 0 ||
        memchr(text + 1, '{', (size_t)(key - text - 1)) ||
        memcmp(end - strlen(CLOSING), CLOSING, strlen(CLOSING)) != 0)
        return NULL;
    const char *comma = memrchr(text, ',', (size_t)(key - text));
    json_object *object = must(json_object_new_object());
    read_members(text + 1, comma ? comma : key, object);
    if (header->size <= HEADER_BYTES_MAX)
        read_members(key + strlen(ATTRIBUTES), end - strlen(CLOSING),
                     json_add_object(object, "ndattr"));
    else
        dialect_note_omission(object, "ndattr");
    return object;
}
