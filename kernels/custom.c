#include "kernels/custom.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proto/quantity.h"
#include "proto/words.h"

#define FILE_NAME "custom.cl"
#define QUOTE_MARK "// the file "
#define QUOTE_END "/* " FILE_NAME " after */" /* as source_include writes it */
#define SPACE " \t"
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

enum { RADIUS_MAX = 7 };

struct custom {
    struct stage stage;
    struct name name;
    char *lines; /* the text, cut up; the descriptor points into it */
    char *preamble;
    int radius;
    bool has_radius;
    size_t count; /* of its own options, which the type and the border follow */
};

static bool is_identifier(const char *word) {
    return isalpha((unsigned char)*word) && !word[strspn(word, WORD_LETTERS)];
}

static bool lower(struct lowering *lowering, const struct value *values, struct error *error) {
    (void)error;
    const struct custom *custom = (const struct custom *)lowering->stage;
    const struct value *type = &values[custom->count], *border = type + 1;
    struct step *step = lowering_add_stencil(lowering, (struct snippet){FILE_NAME, "own"},
                                             stage_result_type(lowering, type), custom->radius,
                                             custom->radius, border->whole);
    step->scalar = true;
    step->preamble = custom->preamble;
    char options[32 * STEP_PARAMETERS_MAX] = "";
    for (size_t i = 0; i < custom->count; i++) {
        step->parameters[i].real = (float)values[i].number;
        size_t used = strlen(options);
        snprintf(options + used, sizeof options - used, ", PARAMETER(%zu).real", i);
    }
    step_define(step, "OPTIONS", "%s", options);
    step_define(step, "RADIUS", "%d", custom->radius);
    step_define(step, "WINDOW", "Window_of_%s", custom->name.text);
    step_define(step, "FUNCTION", "stage_%s", custom->name.text);
    return true;
}

/* Cuts the next word off `rest`. */
static char *next_word(char **rest, const char *ends) {
    char *word = *rest + strspn(*rest, ends), *end = word + strcspn(word, ends);
    *rest = end + (*end != '\0');
    *end = '\0';
    return word;
}

static bool has_option(const struct custom *custom, const char *name) {
    for (size_t i = 0; i < custom->count; i++)
        if (strcasecmp(custom->stage.options[i].name, name) == 0)
            return true;
    return strcasecmp(name, "type") == 0 || strcasecmp(name, "border") == 0;
}

/* NAME=DEFAULT LOW..HIGH HELP */
static bool read_option(struct custom *custom, char *rest, struct error *error) {
    if (custom->count == STEP_PARAMETERS_MAX)
        return FAIL(error, "a stage has at most %d options", STEP_PARAMETERS_MAX);
    struct option option = {
        .name = next_word(&rest, SPACE "="), .type = OPTION_NUMBER, .live = true};
    option.fallback = next_word(&rest, SPACE "=");
    char *range = next_word(&rest, SPACE), *dots = strstr(range, "..");
    option.help = rest + strspn(rest, SPACE);
    if (!is_identifier(option.name) || !dots)
        return FAIL(
            error,
            "an option is written NAME=DEFAULT LOW..HIGH HELP, as in \"amount=1 0..10 how much\"");
    if (has_option(custom, option.name))
        return FAIL(error, "the stage has an option %s already; choose another name", option.name);
    *dots = '\0';
    custom->stage.options[custom->count++] = option;
    struct option *added = &custom->stage.options[custom->count - 1];
    double fallback = 0;
    return number_parse(range, -1e38, 1e38, &added->low, error) &&
           number_parse(dots + 2, added->low, 1e38, &added->high, error) &&
           number_parse(option.fallback, added->low, added->high, &fallback, error);
}

static bool read_line(struct custom *custom, char *rest, struct error *error) {
    enum { HELP, RADIUS, OPTION };
    static const char *const keys[] = {"help", "radius", "option", NULL};
    rest += strspn(rest, SPACE);
    if (*rest++ != '#' || strcasecmp(next_word(&rest, SPACE), "pragma") != 0 ||
        strcasecmp(next_word(&rest, SPACE), "rimlight") != 0)
        return true;
    int key = word_find(next_word(&rest, SPACE "="), keys, "setting", error);
    if (key == HELP) {
        custom->stage.help = rest + strspn(rest, SPACE);
    } else if (key == RADIUS) {
        int64_t radius = 0;
        if (custom->has_radius)
            return FAIL(error, "the radius is given twice; keep one");
        custom->has_radius =
            integer_parse(next_word(&rest, SPACE "="), 0, RADIUS_MAX, &radius, error);
        custom->radius = (int)radius;
        return custom->has_radius;
    }
    return key == HELP || (key == OPTION && read_option(custom, rest, error));
}

static bool read_lines(struct custom *custom, const char *path, struct error *error) {
    char *rest = custom->lines;
    for (int number = 1; rest; number++) {
        if (!read_line(custom, strsep(&rest, "\n"), error)) {
            error_prefix(error, "%s:%d", path, number);
            return false;
        }
    }
    return custom->has_radius ||
           FAIL(error, "%s: add a line \"#pragma rimlight radius N\", where N is how far AT looks",
                path);
}

static char *write_preamble(const struct custom *custom, const char *path, const char *text) {
    char *preamble = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&preamble, &size));
    source_number(out, "RADIUS", custom->radius);
    source_define(out, "WINDOW", "Window_of_%s", custom->name.text);
    source_define(out, "FUNCTION", "stage_%s", custom->name.text);
    fputs("#undef OPTIONS\n#define OPTIONS", out);
    for (size_t i = 0; i < custom->count; i++)
        fprintf(out, " , float %s", custom->stage.options[i].name);
    source_include(out, (struct snippet){FILE_NAME, "before"});
    struct error printable;
    error_set(&printable, "%s", path);
    fprintf(out, "\n" QUOTE_MARK "%s\n%s\n\n", printable.text, text);
    source_include(out, (struct snippet){FILE_NAME, "after"});
    fclose(out);
    return must(preamble);
}

struct stage *custom_create(const char *name, const char *path, const char *text,
                            struct error *error) {
    struct custom *custom = must(calloc(1, sizeof *custom));
    custom->stage = (struct stage){custom->name.text, "a stage of your own", .lower = lower};
    custom->lines = must(strdup(text));
    if (!is_identifier(name) || !name_parse(name, strlen(name), "stage", &custom->name, error)) {
        error_set(error,
                  "%s: a stage is named by its file; use up to %d letters, digits and \"_\", and "
                  "start with a letter",
                  path, NAME_LENGTH_MAX);
    } else if (read_lines(custom, path, error)) {
        custom->stage.options[custom->count] = (struct option)TYPE_OPTION("auto");
        custom->stage.options[custom->count + 1] = (struct option)BORDER_OPTION("mirror");
        custom->stage.source = custom->preamble = write_preamble(custom, path, text);
        return &custom->stage;
    }
    custom_destroy(&custom->stage);
    return NULL;
}

void custom_destroy(struct stage *stage) {
    struct custom *custom = (struct custom *)stage;
    free(custom->lines);
    free(custom->preamble);
    free(custom);
}

bool custom_is_in(const char *source) {
    return strstr(source, "\n" QUOTE_MARK);
}

/* Counted here, because NVIDIA's compiler ignores #line in its messages. */
void custom_blame(const char *source, long line, struct error *error) {
    const char *path = NULL;
    long first = 0;
    bool is_past = false;
    for (long number = 1; number < line && *source; number++) {
        if (strncmp(source, QUOTE_MARK, strlen(QUOTE_MARK)) == 0) {
            path = source + strlen(QUOTE_MARK);
            first = number;
        }
        is_past = number > first && (is_past || !strncmp(source, QUOTE_END, strlen(QUOTE_END)));
        source += strcspn(source, "\n");
        source += *source != '\0';
    }
    if (path && strstr(error->text, "non-void function")) /* in every version of Clang's wording */
        error_set(error, "a path through this function returns no value; end every path with "
                         "\"return VALUE;\"");
    if (path && is_past)
        error_prefix(error, "%.*s may lack a \"}\" or its STAGE; past its end",
                     (int)strcspn(path, "\n"), path);
    else if (path)
        error_prefix(error, "%.*s:%ld", (int)strcspn(path, "\n"), path, line - first);
}
