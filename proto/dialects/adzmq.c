/* ADZMQ prints {"htype":..., "type":..., "shape":..., "ndattr":{"NAME":VALUE,...}} without a JSON
 * library. A float may be nan or inf, a string is not escaped, and an 8-bit integer is a raw byte.
 * The attributes come last, so nothing in them can change how the pixels are read. */
#include "proto/dialects/adzmq.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define FIRST_KEY "\"htype\""
#define ATTRIBUTES_KEY "\"ndattr\""

enum { DESCRIPTION_BYTES_MAX = 1024 }; /* of the keys that come before the attributes */

/* A zero counts as white space, because some senders include the one that ends a C string. */
static bool is_space(char letter) {
    return strchr(" \t\r\n", letter);
}

static const char *skip_space(const char *text, const char *end) {
    while (text < end && is_space(*text))
        text++;
    return text;
}

/* Returns the end of the text without its trailing white space. */
static const char *trim_end(const char *text, const char *end) {
    while (end > text && is_space(end[-1]))
        end--;
    return end;
}

/* Skips `word` and the white space around it. Returns NULL if it is absent, or `text` is NULL. */
static const char *skip_word(const char *text, const char *end, const char *word) {
    size_t size = strlen(word);
    text = text ? skip_space(text, end) : NULL;
    return text && (size_t)(end - text) >= size && memcmp(text, word, size) == 0
               ? skip_space(text + size, end)
               : NULL;
}

/* Returns the place of the brace that ends the text. Returns NULL if it is absent, or `end` is
 * NULL. */
static const char *find_closing_brace(const char *text, const char *end) {
    end = end ? trim_end(text, end) : text;
    return end > text && end[-1] == '}' ? end - 1 : NULL;
}

struct adzmq_member {
    const char *name, *name_end;
    const char *value; /* NULL if the text does not begin with "NAME": */
};

static struct adzmq_member find_member(const char *text, const char *end) {
    text = skip_space(text, end);
    const char *quote =
        text < end && *text == '"' ? memchr(text + 1, '"', (size_t)(end - text - 1)) : NULL;
    return quote ? (struct adzmq_member){text + 1, quote, skip_word(quote + 1, end, ":")}
                 : (struct adzmq_member){0};
}

/* A value ends at the comma before the next name, because its own quotes cannot be trusted. */
static const char *find_end_of_value(const char *value, const char *end) {
    while (value < end && !(*value == ',' && find_member(value + 1, end).value))
        value++;
    return value;
}

/* The caller frees the copy. */
static char *copy_printable(const char *text, size_t size) {
    char *copy = memcpy(must(calloc(size + 1, 1)), text, size);
    text_make_printable(copy, size);
    return copy;
}

static json_object *read_value(const char *text, size_t size) {
    json_object *value = NULL;
    if (size < 2 || *text != '"' || text[size - 1] != '"') {
        struct error ignored;
        json_parse(text, size, "attribute", &value, &ignored);
        return value;
    }
    char *string = copy_printable(text + 1, size - 2);
    value = must(json_object_new_string(string));
    free(string);
    return value;
}

static void read_members(const char *text, const char *end, json_object *object) {
    for (struct adzmq_member member; (member = find_member(text, end)).value;) {
        const char *comma = find_end_of_value(member.value, end);
        char *name = copy_printable(member.name, (size_t)(member.name_end - member.name));
        size_t size = (size_t)(trim_end(member.value, comma) - member.value);
        json_object_object_add(object, name, read_value(member.value, size));
        free(name);
        text = comma < end ? comma + 1 : end;
    }
}

json_object *adzmq_parse(const struct bytes *header) {
    const char *text = (const char *)header->data, *end = text + header->size;
    const char *key = memmem(text, MIN(header->size, (size_t)DESCRIPTION_BYTES_MAX), ATTRIBUTES_KEY,
                             strlen(ATTRIBUTES_KEY));
    const char *description = key ? skip_word(text, key, "{") : NULL;
    if (!skip_word(description, key, FIRST_KEY) ||
        memchr(description, '{', (size_t)(key - description)))
        return NULL;
    const char *attributes = skip_word(skip_word(key + strlen(ATTRIBUTES_KEY), end, ":"), end, "{");
    const char *attributes_end =
        attributes ? find_closing_brace(attributes, find_closing_brace(attributes, end)) : NULL;
    if (!attributes_end)
        return NULL;
    const char *comma = memrchr(description, ',', (size_t)(key - description));
    json_object *object = must(json_object_new_object());
    read_members(description, comma ? comma : key, object);
    if (header->size <= HEADER_BYTES_MAX)
        read_members(attributes, attributes_end, json_add_object(object, "ndattr"));
    else
        dialect_note_omission(object, "ndattr");
    return object;
}
