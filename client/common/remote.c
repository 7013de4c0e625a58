#include "client/common/remote.h"

#include <stdlib.h>
#include <string.h>

#include "client/common/json_lookup.h"
#include "client/common/terminal.h"

enum exit_status remote_outcome(rim_code code, const rim_error *cause, struct error *error) {
    if (!code)
        return STATUS_OK;
    error_set(error, "%s", cause->text);
    return code == RIM_INVALID ? STATUS_USAGE : STATUS_FAILED;
}

enum exit_status remote_status(const char *at, int timeout_ms, json_object **status,
                               struct error *error) {
    char *text = NULL;
    rim_error cause;
    rim_code code = rim_status(at, timeout_ms, &text, &cause);
    if (code)
        return remote_outcome(code, &cause, error);
    *status = json_parse_object(text, strlen(text), "the daemon's status", error);
    free(text);
    return *status ? STATUS_OK : STATUS_FAILED;
}

enum exit_status remote_check_reachable(const struct arguments *arguments, struct error *error) {
    return remote_check_stream(arguments, NULL, error);
}

enum exit_status remote_open_producer(const struct arguments *arguments, rim_producer **producer,
                                      struct error *error) {
    rim_error cause;
    rim_code code = rim_producer_open(arguments->at, arguments->stream, arguments->timeout_ms,
                                      producer, &cause);
    if (!code && *rim_producer_warning(*producer))
        say("%s", rim_producer_warning(*producer));
    return remote_outcome(code, &cause, error);
}

void remote_count_loss(const rim_ack *ack, void *lost) {
    if (ack->outcome == RIM_PROCESSED)
        return;
    uint64_t count = ++*(uint64_t *)lost;
    if (!(count & (count - 1)))
        say("the daemon has lost %s so far: %s", counted(count, "frame").text, ack->reason);
}

json_object *remote_find(json_object *status, const char *list, const char *name) {
    json_object *item = NULL;
    for (size_t i = 0; (item = item_at(status, list, i)); i++)
        if (strcmp(text_at(item, "/name"), name) == 0)
            break;
    return item;
}

void remote_warn_of_unknown_stream(json_object *status, const char *stream) {
    json_object *other = item_at(status, "/streams", 0);
    if (remote_find(status, "/streams", stream))
        return;
    if (remote_find(status, "/outputs", stream))
        say("%s is an output, and no stream of that name has sent a frame; a topic is "
            "STREAM/OUTPUT, as in %s/%s",
            stream, other ? text_at(other, "/name") : DEFAULT_STREAM, stream);
    else if (other)
        say("the stream %s has sent no frame yet; `rimlight status` lists those that have, such as "
            "%s",
            stream, text_at(other, "/name"));
}

enum exit_status remote_check_stream(const struct arguments *arguments, const char *stream,
                                     struct error *error) {
    json_object *status = NULL;
    enum exit_status outcome = remote_status(arguments->at, arguments->timeout_ms, &status, error);
    if (!outcome && stream)
        remote_warn_of_unknown_stream(status, stream);
    json_object_put(status);
    return outcome;
}

int remote_change_timeout_ms(const struct arguments *arguments) {
    enum { COMPILING_MS = 120 * 1000 };
    return arguments->given[OPTION_TIMEOUT] ? arguments->timeout_ms : COMPILING_MS;
}
