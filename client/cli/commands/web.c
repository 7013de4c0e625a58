/* rimlight web serves the live view and the metrics. */
#include "client/common/interrupt.h"
#include "client/common/terminal.h"
#include "client/web/http_server.h"
#include "proto/base/clock.h"

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    struct http_server *server = NULL;
    interrupt_catch();
    enum exit_status status = http_server_create(arguments->at, arguments, &server, error);
    if (!status)
        print_line("%s", http_server_url(server));
    if (!status && !flush_output(error))
        status = STATUS_FAILED;
    while (!status && !interrupt_count())
        clock_sleep(0.2);
    http_server_destroy(server);
    return status;
}

const struct command command_web = {
    .name = "web",
    .summary = "serve a live view for the browser, and Prometheus metrics",
    .operands = "",
    .details = "Prints its address, and serves the live view at / and the metrics at /metrics\n"
               "until Ctrl-C. If it listens on an address other than loopback, changing the\n"
               "chain needs a token.",
    .options = (const struct option_use[]){{OPTION_LISTEN}, {OPTION_TOKEN_FILE}, {OPTION_AT}, {0}},
    .run = run,
};
