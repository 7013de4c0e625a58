#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/bench.h"
#include "daemon/engine/compile_helper.h"
#include "daemon/log/log.h"
#include "daemon/service.h"
#include "daemon/settings/flags.h"
#include "kernels/runtime/explain.h"
#include "kernels/runtime/stage_check.h"
#include "proto/base/copier.h"

enum { EXIT_USAGE = 2 };

static bool explain_or_bench(const struct settings *settings, struct error *error) {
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

/* Opens the device only if a chain has a user's stage. Without a device the check still passes. */
static bool check(const struct settings *settings, struct error *error) {
    struct device *device = NULL;
    bool ok = true;
    for (const struct output *output = settings->live.outputs.items; ok && !output->on_demand;
         output++) {
        if (!user_stages_in(output->chain))
            continue;
        if (!device && !(device = device_create(settings->device, error))) {
            printf("the settings are valid, but your own stages were not compiled: %s\n",
                   error->text);
            return true;
        }
        ok = user_stages_compile(device, output->chain, error);
        if (!ok)
            error_prefix(error, "output %s", output->name.text);
    }
    if (ok && device)
        printf("the settings are valid, and your own stages compile on %s\n", device_name(device));
    else if (ok)
        puts("the settings are valid; the device is tried only by a real start");
    if (device)
        device_destroy(device);
    return ok;
}

static bool run_action(struct settings *settings, struct error *error) {
    switch (settings->action) {
    case ACTION_RUN:
        return service_run(settings, error);
    case ACTION_LIST_DEVICES:
        return device_list(stdout, error);
    case ACTION_EXPLAIN:
    case ACTION_BENCH:
        return explain_or_bench(settings, error);
    case ACTION_CHECK:
        return check(settings, error);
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
    compile_helper_enter(count, arguments);
    struct error error;
    struct settings *settings = settings_create(arguments + (count > 0), &error);
    int status = EXIT_SUCCESS;
    if (!settings || !copier_check_threads(&error))
        status = EXIT_USAGE;
    else if (!run_action(settings, &error))
        status = settings->action == ACTION_CHECK ? EXIT_USAGE : EXIT_FAILURE;
    else if (!flush_output(&error))
        status = EXIT_FAILURE;
    if (status != EXIT_SUCCESS)
        log_line(LOG_ERR, "%s", error.text);
    settings_destroy(settings);
    return status;
}
