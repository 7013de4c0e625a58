#include "daemon/net/zeromq_results.h"

#include <stdlib.h>
#include <string.h>

struct sending {
    struct result *result;
    struct byte_account *account;
    void *copy;
};

static void on_sent(void *context) {
    struct sending *sending = context;
    sending->account->bytes -= result_size(sending->result);
    byte_account_unref(sending->account);
    result_unref(sending->result);
    free(sending->copy);
    free(sending);
}

static inline void reverse_samples(char *to, const char *from, size_t size, size_t sample) {
    for (size_t pixel = 0; pixel < size; pixel += 3 * sample) {
        memcpy(to + pixel, from + pixel + 2 * sample, sample);
        memcpy(to + pixel + sample, from + pixel + sample, sample);
        memcpy(to + pixel + 2 * sample, from + pixel, sample);
    }
}

/* With a constant sample size, the compiler turns each memcpy into one instruction. */
static void *reverse_channels(const char *pixels, size_t size, size_t sample) {
    char *copy = must(malloc(size));
    if (sample == 1)
        reverse_samples(copy, pixels, size, 1);
    else if (sample == 2)
        reverse_samples(copy, pixels, size, 2);
    else
        reverse_samples(copy, pixels, size, 4);
    return copy;
}

void zeromq_send_result(struct result *result, bool as_bgr, struct socket *socket,
                        struct loans *loans, struct byte_account *account) {
    const struct geometry *geometry = &result->header.header.geometry;
    const struct pixel *pixel = &geometry->encoding.pixel;
    size_t size = geometry_bytes(geometry);
    struct sending *sending = must(malloc(sizeof *sending));
    *sending = (struct sending){
        result, account,
        as_bgr && pixel->channels == 3
            ? reverse_channels(result->pixels.data, size, sample_size(pixel->sample))
            : NULL};
    account->references++;
    account->bytes += result_size(result);
    zmq_msg_t part;
    loans_lend(
        loans,
        &(struct loan){sending->copy ? sending->copy : result->pixels.data, size, on_sent, sending},
        &part);
    socket_send_part(socket, &part, false);
    zmq_msg_close(&part);
}
