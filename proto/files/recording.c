#include "proto/files/recording.h"

#include <string.h>

#include "proto/base/json.h"

/* This line also stops tifffile from reading the JSON as its own metadata, which would make each
 * page a separate series. */
#define FORMAT_NAME "rimlight recording "
#define FIRST_LINE FORMAT_NAME "1\n"

char *recording_describe(const char *header, const char *chain) {
    json_object *quoted = must(json_object_new_string(chain));
    char *text =
        text_format(FIRST_LINE "{\"chain\":%s,%s", json_text(quoted), strchr(header, '{') + 1);
    json_object_put(quoted);
    return text;
}

bool recording_read(struct image *image, struct header *header, struct error *error) {
    *header = (struct header){0};
    const char *text = image->description;
    if (!text || strncmp(text, FORMAT_NAME, strlen(FORMAT_NAME)) != 0)
        return true;
    if (strncmp(text, FIRST_LINE, strlen(FIRST_LINE)) != 0)
        return FAIL(error, "it is a recording of a later format; upgrade rimlight");
    text += strlen(FIRST_LINE);
    struct result_header result;
    bool ok = result_header_parse(text, strlen(text), &result, error);
    *header = result.header;
    /* An editor may have converted the pixels and kept the description. */
    struct pixel *stored = &image->geometry.encoding.pixel,
                 declared = header->geometry.encoding.pixel;
    if (ok && declared.sample == stored->sample && declared.channels == stored->channels)
        *stored = declared;
    return ok;
}
