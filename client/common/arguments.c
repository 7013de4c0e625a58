#include "client/common/arguments.h"

#include <getopt.h>
#include <math.h>
#include <string.h>

#include "proto/base/quantity.h"
#include "proto/base/words.h"
#include "proto/value/geometry.h"
#include "proto/wire/message.h"

static bool parse_text(const char *text, void *value, struct error *error) {
    *(const char **)value = text;
    return *text || FAIL(error, "its value is empty; give one, or leave the option out");
}

/* `value` is the whole of the arguments, because this option has two fields. */
static bool parse_stream(const char *text, void *value, struct error *error) {
    struct arguments *arguments = value;
    arguments->stream = text;
    return stream_list_add(&arguments->streams, text, strlen(text), error);
}

static bool parse_count(const char *text, void *value, struct error *error) {
    return integer_parse(text, 1, INT64_MAX, value, error);
}

static bool parse_fps(const char *text, void *value, struct error *error) {
    return number_parse(text, 1e-6, 1e9, value, error);
}

static bool parse_duration(const char *text, void *value, struct error *error) {
    double *seconds = value;
    return duration_parse(text, seconds, error) &&
           (*seconds > 0 ||
            FAIL(error, "the time %.64s is zero; give a time greater than 0", text));
}

/* The unit is required, because cameras count in microseconds and our other options in seconds. */
static bool parse_exposure(const char *text, void *value, struct error *error) {
    return !number_parse(text, 0, INFINITY, value, error)
               ? parse_duration(text, value, error)
               : FAIL(error, "%.32s needs a unit, as in %.32sus or %.32sms", text, text, text);
}

static bool parse_timeout(const char *text, void *value, struct error *error) {
    double seconds = 0;
    bool ok = parse_duration(text, &seconds, error);
    *(int *)value = ok ? (int)fmin(ceil(1000 * seconds), INT32_MAX) : 0;
    return ok;
}

static bool parse_bytes(const char *text, void *value, struct error *error) {
    size_t *bytes = value;
    return size_parse(text, bytes, error) &&
           (*bytes >= 1024 || FAIL(error, "%.64s is less than 1 KiB; give a unit, as in 4G", text));
}

static bool parse_format(const char *text, void *value, struct error *error) {
    return format_parse(text, value, error);
}

static bool parse_size(const char *text, void *value, struct error *error) {
    struct size_option *size = value;
    return sides_parse(text, &size->width, &size->height, error);
}

static bool parse_gain(const char *text, void *value, struct error *error) {
    return number_parse(text, -1e6, 1e6, value, error);
}

/* Accepts WxH or WxH+X+Y. */
static bool parse_roi(const char *text, void *value, struct error *error) {
    struct roi *roi = value;
    char copy[64], *rest = copy;
    snprintf(copy, sizeof copy, "%s", text);
    int64_t x = 0, y = 0;
    bool ok = parse_size(strsep(&rest, "+"), &roi->size, error) &&
              (!rest ||
               ((strchr(rest, '+') ||
                 FAIL(error, "\"%s\" has only one offset; write it like 640x480+100+50", text)) &&
                integer_parse(strsep(&rest, "+"), 0, SIDE_MAX, &x, error) &&
                integer_parse(rest, 0, SIDE_MAX, &y, error)));
    roi->x = (int)x;
    roi->y = (int)y;
    return ok;
}

#define VALUE(placeholder, parser, field) placeholder, parser, offsetof(struct arguments, field)

static const struct option_spec {
    const char *name, *help;
    const char *placeholder; /* NULL if it takes no value */
    bool (*parse)(const char *text, void *value, struct error *error);
    size_t offset;
    char letter;
} specs[OPTIONS] = {
    [OPTION_APPEND] = {"--append", "add to the .h5 file if it exists"},
    [OPTION_COMPRESS] = {"--compress", "compress an .h5 file's images, with bslz4 or deflate",
                         VALUE("NAME", parse_text, compress)},
    [OPTION_DATASET] = {"--dataset", "the dataset or topic to read from HDF5 files",
                        VALUE("PATH", parse_text, dataset)},
    [OPTION_POINT] = {"--point",
                      "JSON to store with each result in an .h5 file, such as a position",
                      VALUE("JSON", parse_text, point)},
    [OPTION_AT] = {"--at", "the daemon's address (default: $RIMLIGHT_AT, else " DEFAULT_SERVE ")",
                   VALUE("ADDRESS", parse_text, at)},
    [OPTION_BEAM] = {"--beam", "use a moving Gaussian beam with noise as the pattern"},
    [OPTION_CAMERA] = {"--camera",
                       "the camera's address, or its name from --list (default: the first)",
                       VALUE("NAME", parse_text, camera)},
    [OPTION_EXPOSURE] = {"--exposure", "the exposure time, with a unit, such as 500us or 20ms",
                         VALUE("TIME", parse_exposure, exposure)},
    [OPTION_FAKE] = {"--fake", "use Aravis's simulated camera, and do not search for others"},
    [OPTION_GAIN] = {"--gain", "the gain, in the camera's unit (usually dB)",
                     VALUE("N", parse_gain, gain)},
    [OPTION_LIST] = {"--list", "list the cameras"},
    [OPTION_LISTEN] = {"--listen", "where the page is served (default: " DEFAULT_LISTEN ")",
                       VALUE("HOST:PORT", parse_text, listen)},
    [OPTION_ROI] = {"--roi", "the part of the sensor to read", VALUE("WxH+X+Y", parse_roi, roi)},
    [OPTION_TOKEN_FILE] = {"--token-file",
                           "a file with the secret token that lets a browser make changes",
                           VALUE("FILE", parse_text, token_file)},
    [OPTION_WEB] = {"--web", "afterwards, keep streaming and serve the live view until Ctrl-C"},
    [OPTION_CHAIN] = {"--chain", "the stages to apply (default: 'gray | median | sobel')",
                      VALUE("TEXT", parse_text, chain)},
    [OPTION_CONFIG] = {"--config", "take the chain, device, stages and state from a settings file",
                       VALUE("FILE", parse_text, config)},
    [OPTION_COUNT] = {"--count", "stop after this many frames", VALUE("N", parse_count, count)},
    [OPTION_DEVICE] = {"--device", "the OpenCL device; see rimlightd --list-devices",
                       VALUE("SPEC", parse_text, device)},
    [OPTION_DURATION] = {"--duration", "stop after this time, such as 30s or 8h",
                         VALUE("TIME", parse_duration, duration)},
    [OPTION_FORCE] = {"--force", "replace the output file if it exists"},
    [OPTION_FORMAT] = {"--format", "the frames' GenICam format, such as BayerRG8 or Mono12",
                       VALUE("NAME", parse_format, format)},
    [OPTION_FPS] = {"--fps", "frames per second (default: as fast as the daemon accepts them)",
                    VALUE("N", parse_fps, fps)},
    [OPTION_FRAMES] = {"--frames", "the number of frames to average (default: 32)",
                       VALUE("N", parse_count, count)},
    [OPTION_NAME] = {"--name", "the calibration's name (default: STREAM-dark or STREAM-flat)",
                     VALUE("NAME", parse_text, name)},
    [OPTION_NEW] = {"--new", "add the output, which must not exist yet"},
    [OPTION_WATCH] = {"--watch", "update the status every second, until Ctrl-C"},
    [OPTION_HELP] = {"--help", "print this help", .letter = 'h'},
    [OPTION_JSON] = {"--json", "print one JSON object"},
    [OPTION_LATEST] = {"--latest", "receive only the newest result, and never slow the stream"},
    [OPTION_LOOP] = {"--loop", "start again after the last file"},
    [OPTION_OUTPUT] = {"--output", "the file to write", VALUE("FILE", parse_text, output), 'o'},
    [OPTION_PART] = {"--part", "use a back-lit pin of 6 mm that shifts a little as the pattern"},
    [OPTION_PATTERN] = {"--pattern",
                        "use a moving scene with noise and hot pixels instead of files"},
    [OPTION_SIZE] = {"--size", "the size of the pattern (default: 1480x1552)",
                     VALUE("WxH", parse_size, size)},
    [OPTION_RETUNE] = {"--retune", "tune again, even if the cache has a tuning"},
    [OPTION_SKIP] = {"--skip", "lose results instead of slowing the stream, if too slow"},
    [OPTION_SPIN] = {"--spin", "measure the latency as with the daemon's --spin (default: no)",
                     VALUE("yes|no", parse_text, spin)},
    [OPTION_SPLIT] = {"--split", "begin a new file at this size, such as 4G",
                      VALUE("SIZE", parse_bytes, split)},
    [OPTION_SPOTS] = {"--spots", "use 24 faint moving spots with shot noise as the pattern"},
    [OPTION_STAGES] = {"--stages", "a folder of your own stages, NAME.cl",
                       VALUE("DIR", parse_text, stages)},
    [OPTION_STATE] = {"--state", "the folder of calibrations, NAME.tif",
                      VALUE("DIR", parse_text, state)},
    [OPTION_STREAM] = {"--stream", "the stream (default: " DEFAULT_STREAM ")", "NAME",
                       parse_stream},
    [OPTION_TIMEOUT] = {"--timeout",
                        "how long to wait for the daemon (default: 5s; 60s to reconnect)",
                        VALUE("TIME", parse_timeout, timeout_ms)},
    [OPTION_VERSION] = {"--version", "print the version"},
};

/* Returns getopt_long's code for an option: its letter, or else a number above all letters. */
static int code_of(enum option_id id) {
    return specs[id].letter ? specs[id].letter : UINT8_MAX + (int)id;
}

static enum option_id id_of(int code) {
    enum option_id id = OPTIONS - 1;
    while (id && code_of(id) != code)
        id--;
    return id;
}

/* Explains why getopt_long failed, from the `optopt` that it has set. */
static bool refuse(struct error *error) {
    const struct option_spec *spec = &specs[id_of(optopt)];
    if (spec->placeholder)
        return FAIL(error, "%s needs a value; write %s %s", spec->name, spec->name,
                    spec->placeholder);
    if (spec->name)
        return FAIL(error, "%s takes no value; leave out the \"=\"", spec->name);
    return FAIL(error,
                "unknown option \"-%c\"; put \"--\" before a file name that begins with a dash",
                optopt);
}

static bool refuse_unknown(const char *word, const struct option_use *uses, struct error *error) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    struct word_search search = {.word = name};
    for (; uses->id; uses++)
        if (word_offer(&search, specs[uses->id].name))
            return FAIL(error, "unknown option \"%s\"; did you mean \"%s\"?", name,
                        specs[uses->id].name);
    word_unknown(&search, "option", error);
    return false;
}

bool arguments_parse(int argc, char **argv, struct arguments *arguments, struct error *error) {
    *arguments =
        (struct arguments){.listen = DEFAULT_LISTEN, .timeout_ms = 5000, .size = {1480, 1552}};
    struct option table[OPTIONS] = {0};
    char letters[2 * OPTIONS] = {0}, *letter = letters;
    for (enum option_id id = 1; id < OPTIONS; id++) {
        const struct option_spec *spec = &specs[id];
        table[id - 1] = (struct option){
            spec->name + 2, spec->parse ? required_argument : no_argument, .val = code_of(id)};
        if (spec->letter)
            letter += sprintf(letter, "%c%s", spec->letter, spec->parse ? ":" : "");
    }
    opterr = optind = 0;
    for (int code = 0; (code = getopt_long(argc, argv, letters, table, NULL)) != -1;) {
        enum option_id id = id_of(code);
        const struct option_spec *spec = &specs[id];
        if (!id && optopt)
            return refuse(error);
        if (!id) { /* This is reported later, when the command and its options are known. */
            arguments->unknown = arguments->unknown ? arguments->unknown : argv[optind - 1];
            continue;
        }
        arguments->given[id] = true;
        arguments->typed[id] = optarg;
        if (spec->parse && !spec->parse(optarg, (char *)arguments + spec->offset, error)) {
            error_prefix(error, "%s", spec->name);
            return false;
        }
    }
    arguments->operands = argv + optind;
    arguments->operand_count = argc - optind;
    return true;
}

bool arguments_check(const struct arguments *arguments, const struct option_use *uses,
                     struct error *error) {
    if (arguments->unknown)
        return refuse_unknown(arguments->unknown, uses, error);
    bool taken[OPTIONS] = {0};
    for (; uses->id; uses++)
        taken[uses->id] = true;
    for (enum option_id id = 1; id < OPTIONS; id++)
        if (arguments->given[id] && !taken[id])
            return FAIL(error, "%s is not an option of this command", specs[id].name);
    return true;
}

const char **arguments_forward(const struct arguments *arguments, const struct option_use *uses,
                               const char **words) {
    for (; uses->id; uses++) {
        if (arguments->given[uses->id])
            *words++ = specs[uses->id].name;
        if (arguments->given[uses->id] && specs[uses->id].parse)
            *words++ = arguments->typed[uses->id];
    }
    return words;
}

const char *arguments_option_name(enum option_id id) {
    return specs[id].name;
}

void arguments_print_help(const struct option_use *uses, FILE *file) {
    for (; uses->id; uses++) {
        const struct option_spec *spec = &specs[uses->id];
        char letter[8] = "", form[64];
        if (spec->letter)
            snprintf(letter, sizeof letter, "-%c, ", spec->letter);
        snprintf(form, sizeof form, "%s%s %s", letter, spec->name,
                 uses->placeholder   ? uses->placeholder
                 : spec->placeholder ? spec->placeholder
                                     : "");
        fprintf(file, "  %-19s %s\n", form, uses->help ? uses->help : spec->help);
    }
}
