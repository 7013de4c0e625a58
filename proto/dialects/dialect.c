#include "proto/dialects/dialect.h"

#include <string.h>

#include "proto/words.h"

/* The last takes whatever the others do not. */
static const struct dialect *const dialects[] = {&dialect_dectris, &dialect_array,
                                                 &dialect_imagezmq, &dialect_own};

const struct dialect *dialect_find(const char *name, struct error *error) {
    struct word_search search = {.word = name};
    for (size_t i = 0; i < COUNT(dialects); i++)
        if (dialects[i]->write && word_offer(&search, dialects[i]->name))
            return dialects[i];
    word_unknown(&search, "dialect", error);
    return NULL;
}

bool dialect_read(const struct dialect *dialect, struct parcel *parcel, struct reading *reading,
                  struct error *error) {
    size_t last = parcel->count == 3 ? 2 : 1;
    *reading = (struct reading){1, .payload = {last, parcel->parts[last]}};
    if (!dialect && parcel->count == 2 && parcel->parts->size <= HEADER_BYTES_MAX)
        parcel->json = json_parse_object(parcel->parts->data, parcel->parts->size, "header", error);
    for (size_t i = 0; !dialect; i++)
        dialect = dialects[i]->recognise(parcel) ? dialects[i] : NULL;
    if (dialect != &dialect_own)
        reading->header.stream = parcel->stream;
    bool ok = dialect->read(parcel, reading, error);
    if (!ok && dialect != &dialect_own)
        error_prefix(error, "as %s", dialect->name);
    json_object_put(parcel->json);
    parcel->json = NULL;
    return ok;
}

bool dialect_keep_meta(json_object *value, struct header *header, struct error *error) {
    header->meta = must(strdup(json_text(value)));
    return header_check_size(strlen(header->meta), error);
}
