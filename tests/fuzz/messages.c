/* What clients send: a message of the serve endpoint, and a packet on the local socket. */
#include <sys/socket.h>
#include <unistd.h>

#include "proto/wire/channel.h"
#include "tests/fuzz/fuzz.h"

static void write_back(const struct message *message) {
    struct message again;
    struct error error;
    char *text = message_write(message);
    require(message_parse(text, strlen(text), &again, &error), error.text);
    require(again.type == message->type && again.streams.count == message->streams.count,
            "a message is read back");
    free(text);
}

static void take_record(const struct record *record, const char *tail, struct layout_cache *cache,
                        struct annotations *chain) {
    struct error error = {""};
    struct message message;
    struct result_header result = {0};
    size_t size = 0;
    if (record->kind == RECORD_MESSAGE &&
        channel_read_message(record, tail, &message, &tail, &size, &error)) {
        write_back(&message);
        *chain = message.annotations;
    } else if (record->kind != RECORD_MESSAGE &&
               record_read_result(cache, record, tail, chain, &result, &error)) {
        free(result_header_write(&result));
    } else {
        check_refusal(&error);
    }
    header_clear(&result.header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct message message;
    struct error error = {""};
    if (message_parse(data, size, &message, &error))
        write_back(&message);
    else
        check_refusal(&error);

    int ends[2];
    require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0, "there is a socket");
    send(ends[0], data, size, 0);
    close(ends[0]);
    struct channel *channel = channel_create(ends[1], CHANNEL_DAEMON);
    struct layout_cache cache = {0};
    struct annotations chain = {0};
    struct record record;
    for (const char *tail = NULL; channel_take(channel, &record, &tail) == CHANNEL_RECORD;)
        take_record(&record, tail, &cache, &chain);
    channel_destroy(channel);
    return 0;
}
