/* Queries and changes. Each request uses its own connection. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/connection.h"
#include "proto/base/words.h"

struct answer {
    char *body;
    uint64_t revision;
};

static rim_code exchange(struct connection *connection, const struct message *request,
                         const char *body, int timeout_ms, struct answer *answer,
                         struct error *error) {
    struct deadline deadline = deadline_after(timeout_ms);
    for (struct incoming incoming;;) {
        rim_code code = connection_receive(connection, deadline, &incoming, error);
        if (code)
            return code;
        if (incoming.kind == INCOMING_CONNECTED)
            connection_send(connection, request, body, NULL);
        if (incoming.kind == INCOMING_DISCONNECTED && message_is_change(request->type))
            return FAIL_AS(RIM_DISCONNECTED, error,
                           "the daemon disconnected before it answered; see its log");
        if (incoming.kind == INCOMING_MESSAGE && incoming.message.type == request->type) {
            *answer = (struct answer){must(strndup(incoming.text, incoming.text_size)),
                                      incoming.message.revision};
            return RIM_OK;
        }
    }
}

static rim_code ask(const char *at, const struct message *request, const char *body, int timeout_ms,
                    struct answer *answer, struct error *error) {
    struct connection *connection = NULL;
    rim_code code = connection_create(
        at, message_is_change(request->type) ? USE_TO_READ : USE_SERVE_ONLY, &connection, error);
    if (!code)
        code = exchange(connection, request, body, timeout_ms, answer, error);
    connection_destroy(connection);
    return code;
}

static rim_code ask_for_text(const char *at, const struct message *request, int timeout_ms,
                             char **text, rim_error *error) {
    struct error cause;
    struct answer answer = {0};
    rim_code code = ask(at, request, NULL, timeout_ms, &answer, &cause);
    *text = answer.body;
    return export_error(code, &cause, error);
}

rim_code rim_status(const char *at, int timeout_ms, char **json, rim_error *error) {
    return ask_for_text(at, &(struct message){MESSAGE_STATUS}, timeout_ms, json, error);
}

rim_code rim_stages(const char *at, int timeout_ms, char **json, rim_error *error) {
    return ask_for_text(at, &(struct message){MESSAGE_STAGES}, timeout_ms, json, error);
}

rim_code rim_config(const char *at, int timeout_ms, char **text, rim_error *error) {
    return ask_for_text(at, &(struct message){MESSAGE_CONFIG}, timeout_ms, text, error);
}

static bool name_output(const char *output, struct message *request, struct error *error) {
    return name_parse(output, strlen(output), "output", &request->name, error);
}

/* For `set` and `add`. */
static rim_code send_chain(const char *at, struct message *request, const char *output,
                           const char *text, int timeout_ms, uint64_t *revision, rim_error *error) {
    struct error cause;
    struct answer answer = {0};
    bool valid =
        name_output(output, request, &cause) &&
        (strlen(text) <= HEADER_BYTES_MAX || FAIL(&cause, "the chain exceeds the limit of 64 KiB"));
    rim_code code = valid ? ask(at, request, text, timeout_ms, &answer, &cause) : RIM_INVALID;
    free(answer.body);
    if (revision)
        *revision = answer.revision;
    return export_error(code, &cause, error);
}

rim_code rim_history(const char *at, const char *output, int timeout_ms, char **json,
                     rim_error *error) {
    struct error cause;
    struct message request = {MESSAGE_HISTORY};
    *json = NULL;
    if (output && !name_output(output, &request, &cause))
        return export_error(RIM_INVALID, &cause, error);
    return ask_for_text(at, &request, timeout_ms, json, error);
}

rim_code rim_set(const char *at, const char *output, const char *text, int timeout_ms,
                 uint64_t *revision, rim_error *error) {
    return send_chain(at, &(struct message){MESSAGE_SET}, output, text, timeout_ms, revision,
                      error);
}

rim_code rim_add(const char *at, const char *output, const char *chain, const char *const *streams,
                 int timeout_ms, uint64_t *revision, rim_error *error) {
    struct error cause;
    struct message request = {MESSAGE_ADD};
    if (revision)
        *revision = 0;
    for (; streams && *streams; streams++)
        if (!stream_list_add(&request.streams, *streams, strlen(*streams), &cause))
            return export_error(RIM_INVALID, &cause, error);
    return send_chain(at, &request, output, chain, timeout_ms, revision, error);
}

rim_code rim_remove(const char *at, const char *output, int timeout_ms, rim_error *error) {
    struct error cause;
    struct message request = {MESSAGE_REMOVE};
    if (!name_output(output, &request, &cause))
        return export_error(RIM_INVALID, &cause, error);
    char *report = NULL;
    rim_code code = ask_for_text(at, &request, timeout_ms, &report, error);
    free(report);
    return code;
}

rim_code rim_reset(const char *at, const char *output, const char *stream, int timeout_ms,
                   char **report, rim_error *error) {
    struct error cause;
    struct message request = {MESSAGE_RESET};
    *report = NULL;
    if (!name_output(output, &request, &cause) ||
        (stream && !name_parse(stream, strlen(stream), "stream", &request.stream, &cause)))
        return export_error(RIM_INVALID, &cause, error);
    return ask_for_text(at, &request, timeout_ms, report, error);
}

rim_code rim_reload(const char *at, int timeout_ms, char **report, rim_error *error) {
    return ask_for_text(at, &(struct message){MESSAGE_RELOAD}, timeout_ms, report, error);
}

rim_code rim_calibrate(const char *at, const char *stream, const char *name, uint64_t frames,
                       int timeout_ms, char **report, rim_error *error) {
    return rim_calibrate_as(at, "any", stream, name, frames, timeout_ms, report, error);
}

rim_code rim_calibrate_as(const char *at, const char *kind, const char *stream, const char *name,
                          uint64_t frames, int timeout_ms, char **report, rim_error *error) {
    struct error cause;
    int index = word_find(kind, calibration_kind_names, "kind of calibration", &cause);
    *report = NULL;
    if (index < 0)
        return export_error(RIM_INVALID, &cause, error);
    struct message request = {MESSAGE_CALIBRATE, .frames = frames,
                              .kind = (enum calibration_kind)index};
    if (!name_parse(stream, strlen(stream), "stream", &request.stream, &cause) ||
        !name_parse(name, strlen(name), "calibration", &request.name, &cause))
        return export_error(RIM_INVALID, &cause, error);
    return ask_for_text(at, &request, timeout_ms, report, error);
}
