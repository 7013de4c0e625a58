#include "daemon/net/result.h"

#include <stdlib.h>
#include <string.h>

struct result *result_create(const struct result_header *header, const char *chain,
                             const struct pixels *pixels) {
    struct result *result = must(malloc(sizeof *result));
    *result = (struct result){
        *header, {header->header.stream, header->output}, *pixels, must(strdup(chain)), .users = 1};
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
    header_clear(&result->header.header);
    free(result->chain);
    free(result->text);
    free(result);
}

size_t result_size(const struct result *result) {
    const char *meta = result->header.header.meta;
    return result->pixels.weight + (meta ? strlen(meta) : 0);
}

static void on_sent(void *result) {
    result_leave(result);
}

void result_send(struct result *result, struct socket *socket, struct loans *loans) {
    if (!result->text)
        result->text = result_header_write(&result->header);
    socket_send(socket, result->text, strlen(result->text), true);
    size_t size = geometry_bytes(&result->header.header.geometry);
    zmq_msg_t part;
    loans_lend(loans, &(struct loan){result->pixels.data, size, on_sent, result}, &part);
    socket_send_part(socket, &part, false);
    zmq_msg_close(&part);
}
