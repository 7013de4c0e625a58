#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/bench.h"
#include "daemon/compute/explain.h"
#include "daemon/service.h"
#include "daemon/settings/flags.h"

enum { EXIT_USAGE = 2 };

static bool examine(const struct settings *settings, struct error *error) {
    struct device *device = device_create(settings->device, error);
    if (!device)
        return false;
    bool ok = true;
    for (const struct output *output = settings->live.outputs.items; ok && !output->on_demand;
         output++)
        ok = settings->action == ACTION_BENCH
                 ? bench_run(stdout, device, output->chain, settings, error)
                 : explain_chain(stdout, device, output->chain, &settings->format, error);
    device_destroy(device);
    return ok;
}

static bool act(struct settings *settings, struct error *error) {
    switch (settings->action) {
    case ACTION_RUN:
        return service_run(settings, error);
    case ACTION_LIST_DEVICES:
        return device_list(stdout, error);
    case ACTION_EXPLAIN:
    case ACTION_BENCH:
        return examine(settings, error);
    case ACTION_CHECK:
        puts("the settings are valid; the device and users' stages are tried only by a real start");
        break;
    case ACTION_LIST_STAGES:
        explain_stages(stdout, settings->live.library);
        break;
    case ACTION_HELP:
        flags_print_help(stdout);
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
    struct error error;
    struct settings *settings = settings_create(arguments + (count > 0), &error);
    int status = !settings                                       ? EXIT_USAGE
                 : act(settings, &error) && flush_output(&error) ? EXIT_SUCCESS
                                                                 : EXIT_FAILURE;
    if (status != EXIT_SUCCESS)
        log_line(LOG_ERR, "%s", error.text);
    settings_destroy(settings);
    return status;
}
