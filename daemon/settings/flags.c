#include "daemon/settings/flags.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/engine/engine.h"
#include "proto/base/quantity.h"
#include "proto/base/words.h"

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
    return add_endpoint(&settings->endpoints.serve, ROLE_SERVE, text, error);
}

static bool set_local(struct settings *settings, const char *text, struct error *error) {
    return (*text &&
            snprintf(settings->endpoints.local, LOCAL_PATH_SIZE, "%s", text) < LOCAL_PATH_SIZE) ||
           FAIL(error, "\"%.200s\" is not a valid socket path; give a path of 1 to %d bytes", text,
                LOCAL_PATH_SIZE - 1);
}

static bool set_allow(struct settings *settings, const char *text, struct error *error) {
    return access_add_networks(&settings->access, text, error);
}

static bool set_secret_key(struct settings *settings, const char *text, struct error *error) {
    return key_read(text, KEY_SECRET, &settings->access.secret, error);
}

static bool set_client_key(struct settings *settings, const char *text, struct error *error) {
    return access_add_key(&settings->access, text, false, error);
}

static bool set_admin_key(struct settings *settings, const char *text, struct error *error) {
    return access_add_key(&settings->access, text, true, error);
}

static bool set_stall(struct settings *settings, const char *text, struct error *error) {
    return duration_parse(text, &settings->stall_s, error) &&
           (settings->stall_s > 0 ||
            FAIL(error, "%.64s is too short; give a time greater than 0", text));
}

static bool set_hang(struct settings *settings, const char *text, struct error *error) {
    return duration_parse(text, &settings->hang_s, error) &&
           ((settings->hang_s >= 0.1 && settings->hang_s <= 86400) ||
            FAIL(error, "%.64s is out of range; give 100ms to 1d", text));
}

static bool read_folder(const char *text, char **folder, struct error *error) {
    free(*folder);
    *folder = must(strdup(text));
    return *text || FAIL(error, "it is empty; give a folder");
}

static bool set_stages(struct settings *settings, const char *text, struct error *error) {
    return read_folder(text, &settings->live.stages, error);
}

static bool set_state(struct settings *settings, const char *text, struct error *error) {
    return read_folder(text, &settings->live.state, error);
}

static bool set_device(struct settings *settings, const char *text, struct error *error) {
    settings->device = text;
    return *text || FAIL(error, "it is empty; give auto, gpu, cpu, or one from --list-devices");
}

static bool set_queues(struct settings *settings, const char *text, struct error *error) {
    int64_t queues = 0;
    bool ok = strcasecmp(text, "auto") == 0 || integer_parse(text, 1, QUEUES_MAX, &queues, error);
    settings->queues = (int)queues;
    return ok;
}

static bool set_io_threads(struct settings *settings, const char *text, struct error *error) {
    int64_t threads = MAX(1, MIN(uv_available_parallelism() / 4, 4));
    bool ok = strcasecmp(text, "auto") == 0 || integer_parse(text, 1, 15, &threads, error);
    settings->io_threads = (int)threads;
    return ok;
}

static bool set_memory(struct settings *settings, const char *text, struct error *error) {
    return read_size(text, MEMORY_MIN, &settings->memory, error);
}

static bool set_max_frame(struct settings *settings, const char *text, struct error *error) {
    return read_size(text, 1024, &settings->max_frame, error);
}

static bool set_overflow(struct settings *settings, const char *text, struct error *error) {
    return overflow_parse(text, &settings->live.overflow, error);
}

static bool set_slow_readers(struct settings *settings, const char *text, struct error *error) {
    return slow_readers_parse(text, &settings->live.slow_readers, error);
}

static bool set_spin(struct settings *settings, const char *text, struct error *error) {
    return yes_or_no_parse(text, &settings->spins, error);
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

const struct flag flags[] = {
    {"--config", "FILE", "read settings from this file; flags override it", NULL, NULL,
     FLAG_NO_FILE},
    {"--ingest", "ENDPOINT", "where the daemon receives frames", "tcp://127.0.0.1:5555", set_ingest,
     FLAG_REPEATS},
    {"--publish", "ENDPOINT", "where the daemon publishes results", "tcp://127.0.0.1:5556",
     set_publish, FLAG_REPEATS},
    {"--serve", "ADDRESS", "where rimlight's clients connect", DEFAULT_SERVE, set_serve,
     FLAG_REPEATS},
    {"--local", "PATH", "the Unix socket for shared memory and for changing settings", NULL,
     set_local, FLAG_PATH},
    {"--chain", "TEXT", "the stages of the output main [" DEFAULT_CHAIN "]", NULL, NULL, FLAG_LIVE},
    {"--device", "SPEC", "the OpenCL device: auto, gpu, cpu, its number, or part of its name",
     "auto", set_device},
    {"--queues", "N", "OpenCL queues, used in rotation; auto is 3 on a GPU, 2 on a CPU", "auto",
     set_queues},
    {"--io-threads", "N", "ZeroMQ threads per direction; auto is 1 per 4 cores, up to 4", "auto",
     set_io_threads},
    {"--memory", "SIZE", "the limit on pinned memory for frames and results", "1G", set_memory},
    {"--max-frame", "SIZE", "the largest frame to accept", "256M", set_max_frame},
    {"--overflow", "wait|drop", "when a queue is full, wait or drop its oldest frame", "wait",
     set_overflow, FLAG_LIVE},
    {"--slow-readers", "wait|skip", "wait for a slow subscriber, or skip its results", "wait",
     set_slow_readers, FLAG_LIVE},
    {"--spin", "yes|no", "never sleep, for the lowest latency; this takes a core", "no", set_spin},
    {"--stall", "TIME", "how long a subscriber may block a stream before it is cut off", "10s",
     set_stall},
    {"--hang", "TIME", "exit if the device needs longer than this for a frame", "25s", set_hang},
    {"--stages", "DIR", "the folder that holds your own stages, as NAME.cl", NULL, set_stages,
     FLAG_PATH | FLAG_LIVE},
    {"--state", "DIR", "the folder that holds calibrations, as NAME.tif", NULL, set_state,
     FLAG_PATH | FLAG_LIVE},
    {"--allow", "NETWORK", "a network whose machines may connect", NULL, set_allow, FLAG_REPEATS},
    {"--secret-key", "FILE", "the daemon's secret key, which turns on CURVE encryption", NULL,
     set_secret_key, FLAG_PATH},
    {"--client-key", "FILE", "the public key of a client that may connect", NULL, set_client_key,
     FLAG_PATH | FLAG_REPEATS},
    {"--admin-key", "FILE", "the public key of a client that may also change settings", NULL,
     set_admin_key, FLAG_PATH | FLAG_REPEATS},
    {"--check", .help = "check the settings and the chains, and exit", .action = ACTION_CHECK},
    {"--list-devices", .help = "list the OpenCL devices", .action = ACTION_LIST_DEVICES},
    {"--list-stages", .help = "list the stages and their options", .action = ACTION_LIST_STAGES},
    {"--explain", .help = "show each chain's passes, schedule and source",
     .action = ACTION_EXPLAIN},
    {"--bench", .help = "tune each chain for the device, and time it", .action = ACTION_BENCH},
    {"--format", "NAME", "the format or dtype for --explain and --bench", "Mono16", set_format,
     FLAG_NO_FILE, ACTION_EXPLAIN},
    {"--size", "WxH", "the frame size for --bench", "1480x1552", set_size, FLAG_NO_FILE,
     ACTION_BENCH},
    {"--retune", NULL, "make --bench ignore a cached tuning", NULL, set_retune, FLAG_NO_FILE,
     ACTION_BENCH},
    {"--help", .help = "show this help", .action = ACTION_HELP},
    {"--version", .help = "show the version", .action = ACTION_VERSION},
    {0},
};

const struct flag *flag_find(const char *name, bool in_file, struct error *error) {
    char normalized[64];
    snprintf(normalized, sizeof normalized, "%s", name);
    for (char *gap = normalized; (gap = strchr(gap, '_'));)
        *gap = '-';
    struct word_search search = {.word = normalized};
    for (const struct flag *flag = flags; flag->name; flag++)
        if ((!in_file || (flag->value && !(flag->traits & FLAG_NO_FILE))) &&
            word_offer(&search, in_file ? flag_key(flag) : flag->name))
            return flag;
    word_unknown(&search, in_file ? "key" : "flag", error);
    return NULL;
}

const struct flag *flag_of(const char *key) {
    const struct flag *flag = flags;
    while (strcmp(flag_key(flag), key) != 0)
        flag++;
    return flag;
}

/* Each flag is written as --NAME, --NAME=VALUE or --NAME VALUE. */
bool flags_read(struct settings_entries *entries, char *const *arguments, struct error *error) {
    while (*arguments) {
        const char *argument = *arguments++, *value = strchr(argument, '=');
        if (*argument != '-')
            return FAIL(
                error,
                "\"%.64s\" does not follow a flag; if it is part of a chain, quote the whole chain",
                argument);
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
        const struct flag *flag =
            flag_find(strcmp(name, "-h") == 0 ? "--help" : name, false, error);
        if (!flag)
            return false;
        value = value ? value + 1 : flag->value && *arguments ? *arguments++ : NULL;
        if (value && !flag->value)
            return FAIL(error, "%s takes no value", flag->name);
        if (!value && flag->value)
            return FAIL(error, "%s needs a value, as in %s '%s'", flag->name, flag->name,
                        flag->by_default ? flag->by_default : flag->value);
        entries_add(entries,
                    (struct settings_entry){.key = (char *)flag_key(flag), .value = (char *)value});
    }
    return true;
}

void flags_print_help(FILE *out) {
    fputs("Usage: rimlightd [FLAG]...\n"
          "Receives frames, processes them with OpenCL, and publishes the results.\n\n",
          out);
    for (const struct flag *flag = flags; flag->name; flag++) {
        int used = fprintf(out, "  %s %s", flag->name, flag->value ? flag->value : "");
        fprintf(out, "%*s%s%s", 28 - used, "", flag->help,
                flag->traits & FLAG_REPEATS ? "; may repeat" : "");
        if (flag->by_default)
            fprintf(out, " [%s]", flag->by_default);
        fputc('\n', out);
    }
    fputs("\nAn ADDRESS is tcp://HOST:PORT or ipc://PATH.\n"
          "An ENDPOINT is [TYPE+bind:|TYPE+connect:]ADDRESS[?KEY=VALUE&...]:\n"
          "  --ingest    TYPE pull, sub or rep    KEY stream, hwm, curve\n"
          "  --publish   TYPE pub, push or req    KEY topic, dialect, hwm, curve\n\n"
          "Examples:\n"
          "  rimlightd --chain 'gray | gaussian sigma=1.5 | sobel'\n"
          "  rimlightd --ingest 'sub+connect:tcp://camera-pc:5555?stream=cam1' --overflow drop\n",
          out);
}
