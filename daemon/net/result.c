#include "daemon/net/result.h"

#include <stdlib.h>
#include <string.h>

static void free_text(void *text, void *hint) {
    (void)hint;
    free(text);
}

struct result *result_create(const struct result_header *header, const struct loan *pixels,
                             struct loans *loans) {
    struct result *result = must(malloc(sizeof *result));
    *result = (struct result){.topic = {header->header.stream, header->output}};
    char *text = result_header_write(header);
    if (zmq_msg_init_data(&result->header, text, strlen(text), free_text, NULL))
        must(NULL);
    loans_lend(loans, pixels, &result->pixels);
    return result;
}

struct result *result_share(struct result *result) {
    struct result *share = must(malloc(sizeof *share));
    *share = (struct result){.topic = result->topic};
    zmq_msg_init(&share->header);
    zmq_msg_init(&share->pixels);
    zmq_msg_copy(&share->header, &result->header);
    zmq_msg_copy(&share->pixels, &result->pixels);
    return share;
}

void result_destroy(struct result *result) {
    zmq_msg_close(&result->header);
    zmq_msg_close(&result->pixels);
    free(result);
}

size_t result_size(const struct result *result) {
    return zmq_msg_size(&result->header) + zmq_msg_size(&result->pixels);
}

void result_send(struct result *result, struct socket *socket) {
    socket_send_part(socket, &result->header, true);
    socket_send_part(socket, &result->pixels, false);
    result_destroy(result);
}
