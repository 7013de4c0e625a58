#include "kernels/graph/chain.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/graph/chain_private.h"
#include "proto/base/json.h"
#include "proto/base/quantity.h"
#include "proto/base/words.h"

char *regular_spacing(const char *text) {
    char *regular = must(malloc(2 * strlen(text) + 1)), *end = regular;
    for (bool gap = false; *text; text++) {
        if (isspace((unsigned char)*text)) {
            gap = true;
            continue;
        }
        if (end > regular && (*text == '|' || end[-1] == '|' ||
                              (gap && !strchr(",=", *text) && !strchr(",=", end[-1]))))
            *end++ = ' ';
        *end++ = *text;
        gap = false;
    }
    *end = '\0';
    return regular;
}

static size_t word_length(const char *word) {
    return strcspn(word, " ");
}

/* Prefixes the error with the marked word and the text around it. */
static bool point_at_word(const struct chain *chain, const char *word, struct error *error) {
    enum { SHOWN = 40 };
    size_t before = (size_t)(word - chain->text), length = word_length(word);
    const char *after = word + length;
    int shown = before > SHOWN ? SHOWN : (int)before;
    error_prefix(error, "in \"%s%.*s>>%.*s%s<<%.*s%s\"", before > SHOWN ? "..." : "", shown,
                 word - shown, length > SHOWN ? SHOWN : (int)length, word,
                 length > SHOWN ? "..." : "", SHOWN, after, strlen(after) > SHOWN ? "..." : "");
    return false;
}

/* Users may look for a stage under the name of its option, such as "dark" for flatfield. */
static void mention_option(const struct library *library, const char *name, struct error *error) {
    const struct stage *stage = NULL;
    for (size_t i = 0; (stage = library_stage(library, i)); i++) {
        for (const struct option *option = stage->options; option->name; option++) {
            if (strcasecmp(option->name, name) == 0) {
                error_set(error, "%s (%s= is an option of %s)", error->text, option->name,
                          stage->name);
                return;
            }
        }
    }
}

static const struct stage *find_stage(const struct chain *chain, const char *name,
                                      struct error *error) {
    struct word_search search = {.word = name};
    const struct stage *stage = NULL;
    if (!library_check_stage(chain->library, name, error))
        return NULL;
    for (size_t i = 0; (stage = library_stage(chain->library, i)); i++)
        if (word_offer(&search, stage->name))
            return stage;
    word_unknown(&search, "stage", error);
    mention_option(chain->library, name, error);
    return NULL;
}

static bool start_call(struct chain *chain, const char *word, const char *name,
                       struct error *error) {
    if (chain->count == CHAIN_STAGES_MAX)
        return FAIL(error, "the chain is past the limit of %d stages", CHAIN_STAGES_MAX);
    if (strchr(name, '='))
        return FAIL(error, "an option needs its stage before it, as in \"crop x=50\"; to change "
                           "one option of a running chain, write crop.x=50");
    const struct stage *stage = find_stage(chain, name, error);
    if (stage && chain->count && chain_gives_table(chain))
        return FAIL(error,
                    "no stage can follow %s, because it gives a table and not an image; put %s "
                    "before it, or in an output of its own",
                    chain->calls[chain->count - 1].stage->name, stage->name);
    if (stage)
        chain->calls[chain->count++] = (struct stage_call){.stage = stage, .word = word};
    return stage != NULL;
}

/* `pair` is a copy of `word` that may be cut up. */
static bool set_option(struct chain *chain, const char *word, char *pair, struct error *error) {
    struct stage_call *call = &chain->calls[chain->count - 1];
    const struct option *options = call->stage->options;
    struct word_search search = {.word = strsep(&pair, "=")};
    if (!pair && find_stage(chain, search.word, error))
        return FAIL(error, "a \"|\" is missing before this stage");
    if (!options[0].name)
        return FAIL(error, "%s takes no options", call->stage->name);
    if (!pair && strchr(search.word, ','))
        return FAIL(error, "a comma, or an option's NAME=, is missing before this list");
    if (!pair)
        return FAIL(error, "options are written NAME=VALUE, as in %s=...", options[0].name);
    size_t i = 0;
    while (options[i].name && !word_offer(&search, options[i].name))
        i++;
    if (!options[i].name) {
        word_unknown(&search, "option", error);
        return false;
    }
    if (call->value_words[i])
        return FAIL(error, "%s is given twice; keep one", options[i].name);
    call->value_words[i] = word;
    struct value *value = &call->values[i];
    bool parsed = value_parse(&options[i], pair, value, error);
    value->typed = true;
    if (!parsed || !option_names_file(&options[i]) || !value->set)
        return parsed;
    value->image = calibration_share(chain->loaded->images[chain->count - 1][i]);
    load_calibration_fn *load = options[i].type == OPTION_WINDOWS ? chain->library->load_windows
                                : options[i].is_position_map      ? chain->library->load_positions
                                                             : chain->library->load_calibration;
    if (!value->image)
        value->image = load(chain->library, &value->name, error);
    return value->image;
}

static bool finish_call(struct chain *chain, struct stage_call *call, struct error *error) {
    const struct stage *stage = call->stage;
    for (size_t i = 0; stage->options[i].name; i++) {
        const struct option *option = &stage->options[i];
        if (call->value_words[i])
            continue;
        call->value_words[i] = call->word;
        if (!option->fallback)
            error_set(error, "%s needs %s=..., %s", stage->name, option->name, option->help);
        if (!option->fallback || !value_parse(option, option->fallback, &call->values[i], error))
            return point_at_word(chain, call->word, error);
    }
    const struct value *fault = stage->check ? stage->check(call->values, error) : NULL;
    return !fault || point_at_word(chain, call->value_words[fault - call->values], error);
}

static bool take_word(struct chain *chain, const char *word, bool in_stage, struct error *error) {
    char *copy = must(strndup(word, word_length(word)));
    bool taken =
        in_stage ? set_option(chain, word, copy, error) : start_call(chain, word, copy, error);
    free(copy);
    return taken || point_at_word(chain, word, error);
}

static bool parse(struct chain *chain, struct error *error) {
    if (strlen(chain->text) > CHAIN_BYTES_MAX)
        return FAIL(error, "the chain is past the limit of %s", size_text(CHAIN_BYTES_MAX).text);
    if (!*chain->text)
        return FAIL(error, "the chain is empty; \"copy\" passes frames through unchanged");
    bool in_stage = false;
    for (const char *word = chain->text, *next; *word; word = next) {
        next = word + word_length(word);
        next += *next == ' ';
        if (*word == '|' && (!in_stage || !*next)) {
            error_set(error, "a stage is missing beside this \"|\"");
            return point_at_word(chain, word, error);
        }
        if (*word != '|' && !take_word(chain, word, in_stage, error))
            return false;
        in_stage = *word != '|';
        if ((!in_stage || !*next) && !finish_call(chain, &chain->calls[chain->count - 1], error))
            return false;
    }
    return true;
}

struct chain *chain_parse(const char *text, struct library *library,
                          const struct loaded_calibrations *loaded, struct error *error) {
    struct chain *chain = must(calloc(1, sizeof *chain));
    chain->users = 1;
    chain->library = library_share(library);
    chain->text = regular_spacing(text);
    chain->loaded = loaded;
    if (parse(chain, error))
        return chain;
    chain_release(chain);
    return NULL;
}

struct chain *chain_create(const char *text, struct library *library, struct error *error) {
    static const struct loaded_calibrations none;
    return chain_parse(text, library, &none, error);
}

struct chain *chain_reload_calibrations(const struct chain *chain, struct error *error) {
    return chain_create(chain->text, chain->library, error);
}

struct chain *chain_share(struct chain *chain) {
    chain->users++;
    return chain;
}

void chain_release(struct chain *chain) {
    if (!chain || --chain->users)
        return;
    for (size_t i = 0; i < chain->count; i++)
        for (size_t j = 0; j < STAGE_OPTIONS_MAX; j++)
            value_clear(&chain->calls[i].values[j]);
    library_release(chain->library);
    free(chain->text);
    free(chain);
}

const char *chain_text(const struct chain *chain) {
    return chain->text;
}

const char *chain_stateful_stage(const struct chain *chain) {
    for (size_t i = 0; i < chain->count; i++)
        if (chain->calls[i].stage->has_state)
            return chain->calls[i].stage->name;
    return NULL;
}

bool chain_gives_table(const struct chain *chain) {
    return chain->calls[chain->count - 1].stage->table;
}

static void describe_file(json_object *list, const char *kind, const char *name,
                          const struct file_hash *hash) {
    json_object *file = must(json_object_new_object());
    json_add_text(file, "kind", kind);
    json_add_text(file, "name", name);
    json_add_text(file, "file", hash->file);
    json_add_text(file, "sha256", hash->sha256);
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        if (json_object_equal(file, json_object_array_get_idx(list, i))) {
            json_object_put(file);
            return;
        }
    }
    json_object_array_add(list, file);
}

void chain_describe_files(const struct chain *chain, json_object *list) {
    for (const struct stage_call *call = chain->calls; call < chain->calls + chain->count; call++) {
        if (call->stage->source)
            describe_file(list, "stage", call->stage->name, &call->stage->hash);
        for (size_t i = 0; i < STAGE_OPTIONS_MAX; i++)
            if (call->values[i].image)
                describe_file(list,
                              call->stage->options[i].type == OPTION_CALIBRATION ? "calibration"
                                                                                 : "windows",
                              call->values[i].name.text, &call->values[i].image->hash);
    }
}

bool chain_names_calibration(const struct chain *chain, const struct name *name) {
    for (size_t i = 0; i < chain->count; i++)
        for (size_t j = 0; j < STAGE_OPTIONS_MAX; j++)
            if (chain->calls[i].stage->options[j].type == OPTION_CALIBRATION &&
                name_equal(&chain->calls[i].values[j].name, name))
                return true;
    return false;
}

static bool check_input(const struct stage *stage, const struct pixel *pixel, struct error *error) {
    if (pixel->channels > 1 && !(stage->takes & TAKES_COLOUR))
        return FAIL(error, "%s cannot take colour; put \"gray |\" before it", stage->name);
    if (pixel->mosaic && !(stage->takes & TAKES_MOSAIC))
        return FAIL(error, "%s cannot take a Bayer mosaic; put \"gray |\"%s before it", stage->name,
                    stage->takes & TAKES_COLOUR ? " or \"debayer |\"" : "");
    return true;
}

bool chain_make_graph(const struct chain *chain, const struct encoding *encoding, bool for_cpu,
                      struct graph *graph, struct error *error) {
    *graph = (struct graph){
        .input = *encoding, .for_cpu = for_cpu, .pixel = encoding->pixel, .period = 1};
    for (size_t i = 0; i < chain->count; i++) {
        const struct stage_call *call = &chain->calls[i];
        graph->stage = call->stage;
        graph->values = call->values;
        if (!check_input(call->stage, &graph->pixel, error) ||
            !call->stage->add_steps(graph, call->values, error))
            return point_at_word(chain, call->word, error);
    }
    return true;
}
