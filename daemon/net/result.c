#include "daemon/net/result.h"

#include <stdlib.h>
#include <string.h>

struct result *result_create(const struct result_header *header, const char *chain,
                             const struct pixels *pixels, struct byte_account *account) {
    struct result *result = must(malloc(sizeof *result));
    *result = (struct result){*header,
                              {header->header.stream, header->output},
                              *pixels,
                              must(strdup(chain)),
                              .account = account,
                              .users = 1};
    account->users++;
    account->bytes += pixels->weight;
    if (header->header.meta)
        result->header.header.meta = must(strdup(header->header.meta));
    return result;
}

struct result *result_share(struct result *result) {
    result->users++;
    return result;
}

void result_leave(struct result *result) {
    if (--result->users)
        return;
    result->pixels.give_back(result->pixels.owner);
    result->account->bytes -= result->pixels.weight;
    byte_account_leave(result->account);
    header_clear(&result->header.header);
    free(result->chain);
    free(result->text);
    free(result);
}

size_t result_size(const struct result *result) {
    const char *meta = result->header.header.meta;
    return result->pixels.weight + (meta ? strlen(meta) : 0);
}

const char *result_text(struct result *result) {
    if (!result->text)
        result->text = result_header_write(&result->header);
    return result->text;
}
