/* One question, on a connection of its own. */
#include <string.h>

#include "client/lib/connection.h"

static rim_code converse(struct connection *connection, const struct message *question,
                         const char *body, int timeout_ms, char **answer, struct error *error) {
    struct deadline deadline = deadline_after(timeout_ms);
    for (struct incoming incoming;;) {
        rim_code code = connection_receive(connection, deadline, &incoming, error);
        if (code)
            return code;
        if (incoming.kind == ARRIVED_OPENING)
            connection_send(connection, question, body, NULL);
        if (incoming.kind == ARRIVED_MESSAGE && incoming.message.type == question->type) {
            *answer = must(strndup(incoming.text, incoming.text_size));
            return RIM_OK;
        }
    }
}

static rim_code ask(const char *at, enum use use, const struct message *question, const char *body,
                    int timeout_ms, char **answer, rim_error *error) {
    struct error cause;
    struct connection *connection = NULL;
    *answer = NULL;
    rim_code code = connection_create(at, use, &connection, &cause);
    if (!code)
        code = converse(connection, question, body, timeout_ms, answer, &cause);
    connection_destroy(connection);
    return conclude(code, &cause, error);
}

rim_code rim_status(const char *at, int timeout_ms, char **json, rim_error *error) {
    return ask(at, USE_SERVE_ONLY, &(struct message){MESSAGE_STATUS}, NULL, timeout_ms, json,
               error);
}
