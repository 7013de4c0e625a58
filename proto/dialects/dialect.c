#include "proto/dialects/dialect.h"

#include <string.h>

#include "proto/base/quantity.h"
#include "proto/base/words.h"
#include "proto/dialects/adzmq.h"

/* The last dialect accepts every message that the others do not recognise. */
static const struct dialect *const dialects[] = {
    &dialect_dectris, &dialect_dectris_v1, &dialect_array, &dialect_imagezmq, &dialect_native};

const struct dialect *dialect_find(const char *name, struct error *error) {
    struct word_search search = {.word = name};
    for (size_t i = 0; i < COUNT(dialects); i++)
        if (dialects[i]->write && word_offer(&search, dialects[i]->name))
            return dialects[i];
    word_unknown(&search, "dialect", error);
    return NULL;
}

/* In every dialect, the first of two parts is a header. With any other number of parts, the first
 * may be a topic or CBOR. */
static json_object *parse_first_part(const struct multipart *message) {
    const struct bytes *first = message->parts;
    if (!first->size || (message->count != 2 && *first->data != '{'))
        return NULL;
    struct error ignored; /* the dialect that is chosen reports it */
    json_object *json = first->size <= HEADER_BYTES_MAX
                            ? json_parse_object(first->data, first->size, "header", &ignored)
                            : NULL;
    return json || message->count != 2 ? json : adzmq_parse(first);
}

bool dialect_read(const struct dialect *dialect, struct multipart *message,
                  struct parsed_frame *parsed, struct error *error) {
    size_t last = message->count == 3 ? 2 : 1;
    *parsed = (struct parsed_frame){1, .payload = {last, message->parts[last]}};
    message->json = dialect ? NULL : parse_first_part(message);
    for (size_t i = 0; !dialect; i++)
        dialect = dialects[i]->recognise(message) ? dialects[i] : NULL;
    if (dialect != &dialect_native)
        parsed->header.stream = message->stream;
    bool ok = dialect->read(message, parsed, error);
    if (!ok && dialect != &dialect_native)
        error_prefix(error, "as %s", dialect->name);
    json_object_put(message->json);
    message->json = NULL;
    return ok;
}

bool dialect_keep_meta(json_object *value, struct header *header, struct error *error) {
    header->meta = must(strdup(json_text(value)));
    return header_check_size(strlen(header->meta), error);
}

void dialect_keep_optional_meta(json_object *value, struct header *header) {
    struct error ignored;
    if (dialect_keep_meta(value, header, &ignored))
        return;
    header_clear(header);
    json_object *note = must(json_object_new_object());
    dialect_note_omission(note, "meta");
    header->meta = json_finish(note);
}

void dialect_note_omission(json_object *meta, const char *what) {
    struct error note;
    error_set(&note, "%s was left out, because it is past the limit of %s", what,
              size_text(HEADER_BYTES_MAX).text);
    json_add_text(meta, "omitted", note.text);
}
