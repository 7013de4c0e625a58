#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/bench.h"
#include "daemon/compute/explain.h"
#include "daemon/service.h"

enum { EXIT_USAGE = 2 };

static bool examine(const struct settings *settings, struct error *error) {
    struct device *device = device_create(settings->device, error);
    if (!device)
        return false;
    const struct chain *chain = settings->outputs.items[0].chain;
    bool ok = settings->action == ACTION_BENCH
                  ? bench_run(stdout, device, settings, error)
                  : explain_chain(stdout, device, chain, &settings->format, error);
    device_destroy(device);
    return ok;
}

static bool act(const struct settings *settings, struct error *error) {
    switch (settings->action) {
    case ACTION_RUN:
        return service_run(settings, error);
    case ACTION_LIST_DEVICES:
        return device_list(stdout, error);
    case ACTION_EXPLAIN:
    case ACTION_BENCH:
        return examine(settings, error);
    case ACTION_CHECK:
        puts("the settings are valid");
        break;
    case ACTION_LIST_STAGES:
        explain_stages(stdout, &settings->library);
        break;
    case ACTION_HELP:
        settings_print_help(stdout);
        break;
    case ACTION_VERSION:
        puts("rimlightd " RIMLIGHT_VERSION);
        break;
    }
    return true;
}

static bool flush_output(struct error *error) {
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           FAIL(error, "cannot write the output: %s", strerror(errno));
}

int main(int count, char **arguments) {
    struct settings settings;
    struct error error;
    int status = EXIT_SUCCESS;
    if (!settings_parse(&settings, arguments + (count > 0), &error))
        status = EXIT_USAGE;
    else if (!act(&settings, &error) || !flush_output(&error))
        status = EXIT_FAILURE;
    if (status != EXIT_SUCCESS)
        log_line("%s", error.text);
    settings_clear(&settings);
    return status;
}
