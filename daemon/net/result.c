#include "daemon/net/result.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/net/free_list.h"

static struct free_list spare_results;

struct result *result_create(const struct result_header *header, const char *chain,
                             const struct pixels *pixels) {
    struct result *result = free_list_take(&spare_results, sizeof *result);
    *result = (struct result){*header,
                              {header->header.stream, header->output},
                              *pixels,
                              must(strdup(chain)),
                              .references = 1};
    if (header->header.meta)
        result->header.header.meta = must(strdup(header->header.meta));
    return result;
}

struct result *result_ref(struct result *result) {
    result->references++;
    return result;
}

void result_unref(struct result *result) {
    if (--result->references)
        return;
    result->pixels.release(result->pixels.owner);
    header_clear(&result->header.header);
    free(result->chain);
    free(result->text);
    free_list_put(&spare_results, result);
}

size_t result_size(const struct result *result) {
    const char *meta = result->header.header.meta;
    return result->pixels.bytes + (meta ? strlen(meta) : 0);
}

const char *result_text(struct result *result) {
    if (!result->text)
        result->text = result_header_write(&result->header);
    return result->text;
}
