/* One question on a connection of its own. */
#include <string.h>

#include "client/lib/connection.h"

rim_code rim_status(const char *at, int timeout_ms, char **json, rim_error *error) {
    struct error cause;
    struct connection *connection = NULL;
    struct incoming answer;
    rim_code code = connection_open(at, &(struct message){MESSAGE_STATUS}, MESSAGE_STATUS,
                                    timeout_ms, &connection, &answer, &cause);
    *json = code ? NULL : must(strndup(zmq_msg_data(answer.text), zmq_msg_size(answer.text)));
    connection_destroy(connection);
    return conclude(code, &cause, error);
}
