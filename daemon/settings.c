#include "daemon/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/compute/engine.h"
#include "daemon/shelf.h"
#include "proto/quantity.h"
#include "proto/words.h"

#define MEMORY_MIN ((size_t)1 << 20)
#define BYTES_MAX ((size_t)1 << 40)

static bool add_endpoint(struct endpoint_list *list, enum role role, const char *text,
                         struct error *error) {
    if (list->count == ENDPOINTS_MAX)
        return FAIL(error, "the limit is %d endpoints; let peers share one", ENDPOINTS_MAX);
    return endpoint_parse(text, role, &list->items[list->count++], error);
}

static bool read_size(const char *text, size_t least, size_t *bytes, struct error *error) {
    if (!size_parse(text, bytes, error))
        return false;
    return (*bytes >= least && *bytes <= BYTES_MAX) ||
           FAIL(error, "%.64s is out of range; give %s to %s, with a unit as in 512M", text,
                size_text(least).text, size_text(BYTES_MAX).text);
}

static bool set_ingest(struct settings *settings, const char *text, struct error *error) {
    return add_endpoint(&settings->endpoints.ingest, ROLE_INGEST, text, error);
}

static bool set_publish(struct settings *settings, const char *text, struct error *error) {
    return add_endpoint(&settings->endpoints.publish, ROLE_PUBLISH, text, error);
}

static bool set_serve(struct settings *settings, const char *text, struct error *error) {
    return endpoint_parse(text, ROLE_SERVE, &settings->endpoints.serve, error);
}

/* Clients elsewhere in the file system are told the path, so it is made absolute. */
static bool set_local(struct settings *settings, const char *text, struct error *error) {
    char *folder = *text == '/' ? NULL : getcwd(NULL, 0);
    int length = snprintf(settings->endpoints.local, LOCAL_PATH_SIZE, "%s%s%s",
                          folder ? folder : "", folder ? "/" : "", text);
    free(folder);
    return (*text && length < LOCAL_PATH_SIZE) ||
           FAIL(error, "\"%.200s\" cannot name a socket; give a path of 1 to %d bytes", text,
                LOCAL_PATH_SIZE - 1);
}

static void name_instance(struct settings *settings) {
    uint64_t number = uv_hrtime();
    uv_random(NULL, NULL, &number, sizeof number, 0, NULL);
    snprintf(settings->instance.text, sizeof settings->instance.text, "%016" PRIx64, number);
    const char *folder = getenv("XDG_RUNTIME_DIR");
    if (!folder || access(folder, W_OK) != 0 || strlen(folder) > LOCAL_PATH_SIZE / 2)
        folder = P_tmpdir;
    snprintf(settings->endpoints.local, LOCAL_PATH_SIZE, "%s/rimlight-%016" PRIx64, folder, number);
}

static bool set_stall(struct settings *settings, const char *text, struct error *error) {
    return duration_parse(text, &settings->stall_s, error) &&
           (settings->stall_s > 0 ||
            FAIL(error, "%.64s is no time at all; give more than 0", text));
}

static bool set_chain(struct settings *settings, const char *text, struct error *error) {
    (void)error;
    settings->chain = text;
    return true;
}

static bool set_stages(struct settings *settings, const char *text, struct error *error) {
    settings->stages = text;
    return *text || FAIL(error, "it is empty; give a folder");
}

static bool set_state(struct settings *settings, const char *text, struct error *error) {
    settings->state = text;
    return *text || FAIL(error, "it is empty; give a folder");
}

static bool set_device(struct settings *settings, const char *text, struct error *error) {
    settings->device = text;
    return *text || FAIL(error, "it is empty; give auto, gpu, cpu, or one from --list-devices");
}

static bool set_queues(struct settings *settings, const char *text, struct error *error) {
    int64_t queues = 0;
    bool ok = integer_parse(text, 1, QUEUES_MAX, &queues, error);
    settings->queues = (int)queues;
    return ok;
}

static bool set_memory(struct settings *settings, const char *text, struct error *error) {
    return read_size(text, MEMORY_MIN, &settings->memory, error);
}

static bool set_max_frame(struct settings *settings, const char *text, struct error *error) {
    return read_size(text, 1024, &settings->max_frame, error);
}

static bool set_overflow(struct settings *settings, const char *text, struct error *error) {
    int index = word_find(text, overflow_names, "policy", error);
    if (index >= 0)
        settings->overflow = (enum overflow)index;
    return index >= 0;
}

static bool set_format(struct settings *settings, const char *text, struct error *error) {
    struct encoding *format = &settings->format;
    *format = (struct encoding){.pixel.channels = 1};
    struct error ignored;
    return dtype_parse(text, &format->pixel.sample, &format->big_endian, &ignored) ||
           format_parse(text, format, error);
}

static bool set_size(struct settings *settings, const char *text, struct error *error) {
    return sides_parse(text, &settings->width, &settings->height, error);
}

static bool set_retune(struct settings *settings, const char *text, struct error *error) {
    (void)text, (void)error;
    settings->retune = true;
    return true;
}

_Static_assert(QUEUES_DEFAULT == 2, "the table has it as text");

/* A flag either sets something from its value, or chooses an action. */
static const struct flag {
    const char *name, *value, *help, *by_default;
    bool (*set)(struct settings *settings, const char *text, struct error *error);
    enum action action; /* that it chooses, or that alone reads its value */
} flags[] = {
    {"--ingest", "ENDPOINT", "where frames come in; may repeat", "tcp://127.0.0.1:5555",
     set_ingest},
    {"--publish", "ENDPOINT", "where results go out; may repeat", "tcp://127.0.0.1:5556",
     set_publish},
    {"--serve", "ADDRESS", "where rimlight's clients connect", DEFAULT_SERVE, set_serve},
    {"--local", "PATH", "the socket for clients that share memory", NULL, set_local},
    {"--chain", "TEXT", "the stages to apply", DEFAULT_CHAIN, set_chain},
    {"--device", "SPEC", "auto, gpu, cpu, a number, or part of a name", "auto", set_device},
    {"--queues", "N", "OpenCL queues, which take frames in turn", "2", set_queues},
    {"--memory", "SIZE", "for all pinned pools", "1G", set_memory},
    {"--max-frame", "SIZE", "the largest frame to accept", "256M", set_max_frame},
    {"--overflow", "wait|drop", "at a full queue: push back, or drop the oldest", "wait",
     set_overflow},
    {"--stall", "TIME", "how long a subscriber may hold up a stream", "10s", set_stall},
    {"--stages", "DIR", "a folder of your own stages, NAME.cl", NULL, set_stages},
    {"--state", "DIR", "the folder of calibrations, NAME.tif", NULL, set_state},
    {"--check", .help = "check the settings and the chain, and exit", .action = ACTION_CHECK},
    {"--list-devices", .help = "list the OpenCL devices", .action = ACTION_LIST_DEVICES},
    {"--list-stages", .help = "list the stages and their options", .action = ACTION_LIST_STAGES},
    {"--explain", .help = "show the chain's passes, schedule and source", .action = ACTION_EXPLAIN},
    {"--bench", .help = "tune the chain for the device, and time it", .action = ACTION_BENCH},
    {"--format", "NAME", "the format or dtype for --explain and --bench", "Mono16", set_format,
     ACTION_EXPLAIN},
    {"--size", "WxH", "of the frames for --bench", "1480x1552", set_size, ACTION_BENCH},
    {"--retune", NULL, "makes --bench ignore a cached tuning", NULL, set_retune, ACTION_BENCH},
    {"--help", .help = "show this", .action = ACTION_HELP},
    {"--version", .help = "show the version", .action = ACTION_VERSION},
};

/* `argument` is --NAME or --NAME=VALUE. */
static const struct flag *find_flag(const char *argument, struct error *error) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
    struct word_search search = {.word = strcmp(name, "-h") == 0 ? "--help" : name};
    for (size_t i = 0; i < COUNT(flags); i++)
        if (word_offer(&search, flags[i].name))
            return &flags[i];
    if (*argument == '-')
        word_unknown(&search, "flag", error);
    else
        error_set(error,
                  "\"%.64s\" follows no flag; if it is part of a chain, quote the whole chain",
                  argument);
    return NULL;
}

static bool apply(struct settings *settings, const struct flag *flag, const char *value,
                  struct error *error) {
    if (!flag->value && value)
        return FAIL(error, "%s takes no value", flag->name);
    if (!flag->set) {
        settings->action = MAX(settings->action, flag->action); /* so --help wins */
        return true;
    }
    if (flag->value && !value)
        return FAIL(error, "%s needs a value, as in %s '%s'", flag->name, flag->name,
                    flag->by_default ? flag->by_default : flag->value);
    if (flag->set(settings, value, error))
        return true;
    error_prefix(error, "%s", flag->name);
    return false;
}

static bool check_published_topics(const struct settings *settings, struct error *error) {
    const struct endpoint_list *publish = &settings->endpoints.publish;
    for (size_t i = 0; i < publish->count; i++) {
        const struct name *name = &publish->items[i].topic.output;
        if (!*name->text)
            continue;
        const struct output *output = outputs_find(&settings->outputs, name, error);
        if (output && !output->on_demand)
            continue;
        if (output)
            error_set(error, "the output %s is only for clients of --serve", name->text);
        error_prefix(error, "--publish");
        return false;
    }
    return true;
}

bool settings_parse(struct settings *settings, char *const *arguments, struct error *error) {
    *settings = (struct settings){0};
    name_instance(settings);
    bool given[COUNT(flags)] = {0};
    while (*arguments) {
        const char *argument = *arguments++, *value = strchr(argument, '=');
        const struct flag *flag = find_flag(argument, error);
        if (!flag)
            return false;
        if (value)
            value++;
        else if (flag->value && *arguments)
            value = *arguments++;
        if (!apply(settings, flag, value, error))
            return false;
        given[flag - flags] = true;
    }
    for (size_t i = 0; i < COUNT(flags); i++) {
        const struct flag *flag = &flags[i];
        if (given[i] && flag->action > settings->action)
            return FAIL(error, "%s does nothing without %s", flag->name,
                        flag->action == ACTION_BENCH ? "--bench" : "--explain or --bench");
        if (!given[i] && flag->by_default && !apply(settings, flag, flag->by_default, error))
            return false;
    }
    return shelf_load(&settings->library, settings->stages, settings->state, error) &&
           outputs_init(&settings->outputs, settings->chain, &settings->library, error) &&
           check_published_topics(settings, error);
}

void settings_clear(struct settings *settings) {
    outputs_clear(&settings->outputs);
    shelf_clear(&settings->library);
}

void settings_print_help(FILE *out) {
    fputs("Usage: rimlightd [FLAG]...\n"
          "Takes frames over ZeroMQ, filters them with OpenCL, and publishes the results.\n\n",
          out);
    for (size_t i = 0; i < COUNT(flags); i++) {
        const struct flag *flag = &flags[i];
        int used = fprintf(out, "  %s %s", flag->name, flag->value ? flag->value : "");
        fprintf(out, "%*s%s", 24 - used, "", flag->help);
        if (flag->by_default)
            fprintf(out, " [%s]", flag->by_default);
        fputc('\n', out);
    }
    fputs("\nAn ADDRESS is tcp://HOST:PORT or ipc://PATH.\n"
          "An ENDPOINT is [TYPE+bind:|TYPE+connect:]ADDRESS[?KEY=VALUE&...]:\n"
          "  --ingest    TYPE pull, sub or rep    KEY stream, hwm\n"
          "  --publish   TYPE pub or push         KEY topic, hwm\n\n"
          "Examples:\n"
          "  rimlightd --chain 'gray | gaussian sigma=1.5 | sobel'\n"
          "  rimlightd --ingest 'sub+connect:tcp://camera-pc:5555?stream=cam1' --overflow drop\n",
          out);
}
