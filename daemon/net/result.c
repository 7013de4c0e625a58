#include "daemon/net/result.h"

#include <stdlib.h>
#include <string.h>

struct result *result_create(const struct result_header *header, const char *chain,
                             const struct pixels *pixels, struct tab *tab) {
    struct result *result = must(malloc(sizeof *result));
    *result = (struct result){*header,    {header->header.stream, header->output},
                              *pixels,    must(strdup(chain)),
                              .tab = tab, .users = 1};
    tab->users++;
    tab->bytes += pixels->weight;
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
    result->tab->bytes -= result->pixels.weight;
    tab_leave(result->tab);
    header_clear(&result->header.header);
    free(result->chain);
    free(result->text);
    free(result);
}

size_t result_size(const struct result *result) {
    const char *meta = result->header.header.meta;
    return result->pixels.weight + (meta ? strlen(meta) : 0);
}

struct tab *tab_create(void) {
    struct tab *tab = must(malloc(sizeof *tab));
    *tab = (struct tab){.users = 1};
    return tab;
}

void tab_leave(struct tab *tab) {
    if (!--tab->users)
        free(tab);
}

struct sending {
    struct result *result;
    struct tab *tab;
    void *copy;
};

static void on_sent(void *context) {
    struct sending *sending = context;
    sending->tab->bytes -= result_size(sending->result);
    tab_leave(sending->tab);
    result_leave(sending->result);
    free(sending->copy);
    free(sending);
}

const char *result_text(struct result *result) {
    if (!result->text)
        result->text = result_header_write(&result->header);
    return result->text;
}

static void *reverse_channels(const char *pixels, size_t size, size_t sample) {
    char *copy = must(malloc(size));
    for (size_t byte = 0; byte < 3 * sample; byte++) {
        size_t from = (2 - byte / sample) * sample + byte % sample;
        for (size_t pixel = 0; pixel < size; pixel += 3 * sample)
            copy[pixel + byte] = pixels[pixel + from];
    }
    return copy;
}

void result_send(struct result *result, bool as_bgr, struct socket *socket, struct loans *loans,
                 struct tab *tab) {
    const struct geometry *geometry = &result->header.header.geometry;
    const struct pixel *pixel = &geometry->encoding.pixel;
    size_t size = geometry_bytes(geometry);
    struct sending *sending = must(malloc(sizeof *sending));
    *sending = (struct sending){
        result, tab,
        as_bgr && pixel->channels == 3
            ? reverse_channels(result->pixels.data, size, sample_size(pixel->sample))
            : NULL};
    tab->users++;
    tab->bytes += result_size(result);
    zmq_msg_t part;
    loans_lend(
        loans,
        &(struct loan){sending->copy ? sending->copy : result->pixels.data, size, on_sent, sending},
        &part);
    socket_send_part(socket, &part, false);
    zmq_msg_close(&part);
}
