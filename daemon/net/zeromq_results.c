#include "daemon/net/zeromq_results.h"

#include <stdlib.h>
#include <string.h>

struct sending {
    struct result *result;
    struct byte_account *account;
};

bool zeromq_send_header(struct result *result, const struct dialect *dialect,
                        struct socket *socket) {
    struct topic_text topic = topic_text(&result->topic);
    if (dialect->has_topic && !socket_send(socket, topic.text, strlen(topic.text), true))
        return false;
    char *foreign = dialect == &dialect_native ? NULL : dialect->write(&result->header);
    const char *header = foreign ? foreign : result_text(result);
    bool sent = socket_send(socket, header, strlen(header), true);
    free(foreign);
    return sent;
}

void zeromq_lend_pixels(const struct result *result, struct socket *socket, struct loans *loans,
                        void (*release)(void *owner), void *owner) {
    size_t size = geometry_bytes(&result->header.header.geometry);
    zmq_msg_t part;
    loans_lend(loans, &(struct loan){result->pixels.data, size, release, owner}, &part);
    socket_send_part(socket, &part, false);
    zmq_msg_close(&part);
}

static void on_sent(void *context) {
    struct sending *sending = context;
    sending->account->bytes -= result_size(sending->result);
    byte_account_unref(sending->account);
    result_unref(sending->result);
    free(sending);
}

void zeromq_send_result(struct result *result, struct socket *socket, struct loans *loans,
                        struct byte_account *account) {
    struct sending *sending = must(malloc(sizeof *sending));
    *sending = (struct sending){result, account};
    account->references++;
    account->bytes += result_size(result);
    zeromq_lend_pixels(result, socket, loans, on_sent, sending);
}
