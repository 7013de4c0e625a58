#include "kernels/graph/user_stage.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/quantity.h"
#include "proto/base/words.h"

#define FILE_NAME "graph/user_stage.cl"
#define QUOTE_MARK "// the file "
#define QUOTE_END "/* " FILE_NAME " after */" /* as source_include writes it */
#define SPACE " \t"
#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

enum { RADIUS_MAX = 7 };

struct user_stage {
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

static bool add_steps(struct graph *graph, const struct value *values, struct error *error) {
    (void)error;
    const struct user_stage *user = (const struct user_stage *)graph->stage;
    const struct value *type = &values[user->count], *border = type + 1;
    struct step *step =
        graph_add_stencil(graph, (struct snippet){FILE_NAME, "own"}, stage_result_type(graph, type),
                          user->radius, user->radius, border->whole);
    step->scalar = true;
    step->preamble = user->preamble;
    char options[32 * STEP_PARAMETERS] = "";
    for (size_t i = 0; i < user->count; i++) {
        step->parameters[i].real = (float)values[i].number;
        size_t used = strlen(options);
        snprintf(options + used, sizeof options - used, ", REAL_PARAMETER(%zu)", i);
    }
    step_define(step, "OPTIONS", "%s", options);
    step_define(step, "RADIUS", "%d", user->radius);
    step_define(step, "WINDOW", "Window_of_%s", user->name.text);
    step_define(step, "FUNCTION", "stage_%s", user->name.text);
    return true;
}

/* Cuts the next word off `rest`. */
static char *next_word(char **rest, const char *ends) {
    char *word = *rest + strspn(*rest, ends), *end = word + strcspn(word, ends);
    *rest = end + (*end != '\0');
    *end = '\0';
    return word;
}

static bool has_option(const struct user_stage *user, const char *name) {
    for (size_t i = 0; i < user->count; i++)
        if (strcasecmp(user->stage.options[i].name, name) == 0)
            return true;
    return strcasecmp(name, "type") == 0 || strcasecmp(name, "border") == 0;
}

/* NAME=DEFAULT LOW..HIGH HELP */
static bool read_option(struct user_stage *user, char *rest, struct error *error) {
    if (user->count == STEP_PARAMETERS)
        return FAIL(error, "a stage has at most %d options", STEP_PARAMETERS);
    struct option option = {
        .name = next_word(&rest, SPACE "="), .type = OPTION_NUMBER, .live = true};
    option.fallback = next_word(&rest, SPACE "=");
    char *range = next_word(&rest, SPACE), *dots = strstr(range, "..");
    option.help = rest + strspn(rest, SPACE);
    if (!is_identifier(option.name) || !dots)
        return FAIL(
            error,
            "an option is written NAME=DEFAULT LOW..HIGH HELP, as in \"amount=1 0..10 how much\"");
    if (has_option(user, option.name))
        return FAIL(error, "the stage has an option %s already; choose another name", option.name);
    *dots = '\0';
    user->stage.options[user->count++] = option;
    struct option *added = &user->stage.options[user->count - 1];
    double fallback = 0;
    return number_parse(range, -1e38, 1e38, &added->low, error) &&
           number_parse(dots + 2, added->low, 1e38, &added->high, error) &&
           number_parse(option.fallback, added->low, added->high, &fallback, error);
}

static bool read_line(struct user_stage *user, char *rest, struct error *error) {
    enum { HELP, RADIUS, OPTION };
    static const char *const keys[] = {"help", "radius", "option", NULL};
    rest += strspn(rest, SPACE);
    if (*rest++ != '#' || strcasecmp(next_word(&rest, SPACE), "pragma") != 0 ||
        strcasecmp(next_word(&rest, SPACE), "rimlight") != 0)
        return true;
    int key = word_find(next_word(&rest, SPACE "="), keys, "setting", error);
    if (key == HELP) {
        user->stage.help = rest + strspn(rest, SPACE);
    } else if (key == RADIUS) {
        int64_t radius = 0;
        if (user->has_radius)
            return FAIL(error, "the radius is given twice; keep one");
        user->has_radius =
            integer_parse(next_word(&rest, SPACE "="), 0, RADIUS_MAX, &radius, error);
        user->radius = (int)radius;
        return user->has_radius;
    }
    return key == HELP || (key == OPTION && read_option(user, rest, error));
}

static bool read_lines(struct user_stage *user, const char *path, struct error *error) {
    char *rest = user->lines;
    for (int number = 1; rest; number++) {
        if (!read_line(user, strsep(&rest, "\n"), error)) {
            error_prefix(error, "%s:%d", path, number);
            return false;
        }
    }
    return user->has_radius ||
           FAIL(error, "%s: add a line \"#pragma rimlight radius N\", where N is how far AT looks",
                path);
}

static char *write_preamble(const struct user_stage *user, const char *path, const char *text) {
    char *preamble = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&preamble, &size));
    source_number(out, "RADIUS", user->radius);
    source_define(out, "WINDOW", "Window_of_%s", user->name.text);
    source_define(out, "FUNCTION", "stage_%s", user->name.text);
    fputs("#undef OPTIONS\n#define OPTIONS", out);
    for (size_t i = 0; i < user->count; i++)
        fprintf(out, " , float %s", user->stage.options[i].name);
    source_include(out, (struct snippet){FILE_NAME, "before"});
    struct error printable;
    error_set(&printable, "%s", path);
    fprintf(out, "\n" QUOTE_MARK "%s\n%s\n\n", printable.text, text);
    source_include(out, (struct snippet){FILE_NAME, "after"});
    fclose(out);
    return must(preamble);
}

struct stage *user_stage_create(const char *name, const char *path, const char *text,
                                struct error *error) {
    struct user_stage *user = must(calloc(1, sizeof *user));
    user->stage = (struct stage){user->name.text, "a stage of your own", .add_steps = add_steps};
    user->lines = must(strdup(text));
    if (!is_identifier(name) || !name_parse(name, strlen(name), "stage", &user->name, error)) {
        error_set(error,
                  "%s: a stage is named by its file; use up to %d letters, digits and \"_\", and "
                  "start with a letter",
                  path, NAME_LENGTH_MAX);
    } else if (read_lines(user, path, error)) {
        user->stage.options[user->count] = (struct option)TYPE_OPTION("auto");
        user->stage.options[user->count + 1] = (struct option)BORDER_OPTION("mirror");
        user->stage.source = user->preamble = write_preamble(user, path, text);
        return &user->stage;
    }
    user_stage_destroy(&user->stage);
    return NULL;
}

void user_stage_destroy(struct stage *stage) {
    struct user_stage *user = (struct user_stage *)stage;
    free(user->lines);
    free(user->preamble);
    free(user);
}

bool user_stage_is_in(const char *source) {
    return strstr(source, "\n" QUOTE_MARK);
}

/* Counted here, because NVIDIA's compiler ignores #line in its messages. */
void user_stage_locate_error(const char *source, long line, struct error *error) {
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
