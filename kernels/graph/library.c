#include "kernels/graph/library.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/graph/user_stage.h"
#include "proto/base/json.h"

/* Each is defined in stages/, most in a file of their own name. */
/* clang-format off */
#define EACH_STAGE(f) \
    f(copy) f(gray) f(debayer) f(flatfield) f(despeckle) f(median) f(gaussian) f(convolve) \
    f(sobel) f(canny) f(threshold) f(crop) f(bin) f(convert) f(pack) \
    f(mask) f(histogram) f(caliper) f(erode) f(dilate) f(open) f(close) f(tophat) \
    f(flip) f(rotate) f(remap) f(profile) f(windows) f(spots) f(edge_points) f(stats) f(beam) \
    f(average) f(smooth) f(background)
/* clang-format on */

#define DECLARE(name) extern const struct stage stage_##name;
#define ENTRY(name) &stage_##name,

EACH_STAGE(DECLARE)

static const struct stage *const built_in[] = {EACH_STAGE(ENTRY)};

/* The first built-in stages have had their names since 0.1. A user may have had a stage with the
 * name of a later one first, so the user's stage takes its place. */
enum { RESERVED_NAMES = 15 };

static const struct stage *find(const struct stage *const *stages, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(stages[i]->name, name) == 0)
            return stages[i];
    return NULL;
}

static const struct stage *find_users(const struct library *library, const char *name) {
    return find((const struct stage *const *)library->stages, library->count, name);
}

struct library *library_create(const char *state) {
    struct library *library = must(malloc(sizeof *library));
    *library = (struct library){1, .state = state ? must(strdup(state)) : NULL};
    return library;
}

struct library *library_share(struct library *library) {
    library->users++;
    return library;
}

void library_release(struct library *library) {
    if (!library || --library->users)
        return;
    while (library->count)
        user_stage_destroy(library->stages[--library->count]);
    free(library->stages);
    free(library->broken);
    free(library->state);
    free(library);
}

bool library_add(struct library *library, struct stage *stage, struct error *error) {
    if (find(built_in, RESERVED_NAMES, stage->name) || find_users(library, stage->name)) {
        error_set(error, "there is a stage called %s already; rename the file", stage->name);
        user_stage_destroy(stage);
        return false;
    }
    library->stages =
        must(reallocarray(library->stages, library->count + 1, sizeof(struct stage *)));
    library->stages[library->count++] = stage;
    return true;
}

void library_add_broken(struct library *library, const char *name, const struct error *error) {
    struct broken_stage broken = {.error = *error};
    struct error invalid_name;
    if (!find(built_in, RESERVED_NAMES, name))
        name_parse(name, strlen(name), "stage", &broken.name, &invalid_name);
    library->broken = must(reallocarray(library->broken, library->broken_count + 1, sizeof broken));
    library->broken[library->broken_count++] = broken;
}

bool library_check_stage(const struct library *library, const char *name, struct error *error) {
    for (size_t i = 0; *name && i < library->broken_count; i++)
        if (strcasecmp(library->broken[i].name.text, name) == 0)
            return FAIL(error, "%s", library->broken[i].error.text);
    return true;
}

bool stage_replaces_built_in(const struct stage *stage) {
    return stage->source && find(built_in, COUNT(built_in), stage->name);
}

const struct stage *library_stage(const struct library *library, size_t index) {
    for (size_t i = 0; i < COUNT(built_in); i++)
        if (!find_users(library, built_in[i]->name) && index-- == 0)
            return built_in[i];
    return index < library->count ? library->stages[index] : NULL;
}

static void describe_option(json_object *object, const struct option *option) {
    static const char *const types[] = {
        [OPTION_INTEGER] = "integer", [OPTION_NUMBER] = "number",
        [OPTION_LEVEL] = "level",     [OPTION_GRADIENT_LEVEL] = "level",
        [OPTION_LENGTH] = "length",   [OPTION_LIST] = "list",
        [OPTION_WORD] = "word",       [OPTION_CALIBRATION] = "calibration",
        [OPTION_WINDOWS] = "windows"};
    json_add_text(object, "name", option->name);
    json_add_printable(object, "help", option->help);
    json_add_text(object, "type", types[option->type]);
    json_add_text(object, "default", option->fallback);
    json_object_object_add(object, "live", json_object_new_boolean(option->live));
    if (option->words) {
        json_object *words = json_add_list(object, "words");
        for (size_t i = 0; option->words[i]; i++)
            json_object_array_add(words, must(json_object_new_string(option->words[i])));
    }
    if (option->type != OPTION_WORD && !option_names_file(option)) {
        json_object_object_add(object, "low", json_object_new_double(option->low));
        json_object_object_add(object, "high", json_object_new_double(option->high));
    }
}

char *library_describe(const struct library *library) {
    json_object *list = must(json_object_new_array());
    const struct stage *stage = NULL;
    for (size_t i = 0; (stage = library_stage(library, i)); i++) {
        json_object *object = json_add_object(list, NULL);
        json_add_text(object, "name", stage->name);
        json_add_printable(object, "help", stage->help);
        struct column_names columns;
        columns_split(stage->table ? stage->table->columns : "", &columns);
        json_object *names = stage->table ? json_add_list(object, "columns") : NULL;
        for (int j = 0; j < columns.count; j++)
            json_object_array_add(names, must(json_object_new_string(columns.names[j])));
        json_object *options = json_add_list(object, "options");
        for (const struct option *option = stage->options; option->name; option++)
            describe_option(json_add_object(options, NULL), option);
    }
    return json_finish(list);
}
