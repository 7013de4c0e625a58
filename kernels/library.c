#include "kernels/library.h"

#include "proto/json.h"

/* Each is defined in stages/NAME.c. */
#define EACH_STAGE(f)                                                                              \
    f(copy) f(gray) f(debayer) f(flatfield) f(despeckle) f(median) f(gaussian) f(convolve)         \
        f(sobel) f(canny) f(threshold) f(crop) f(bin) f(convert) f(pack)

#define DECLARE(name) extern const struct stage stage_##name;
#define ENTRY(name) &stage_##name,

EACH_STAGE(DECLARE)

static const struct stage *const built_in[] = {EACH_STAGE(ENTRY)};

const struct stage *library_stage(const struct library *library, size_t index) {
    if (index < COUNT(built_in))
        return built_in[index];
    index -= COUNT(built_in);
    return index < library->count ? library->stages[index] : NULL;
}

static void describe_option(json_object *object, const struct option *option) {
    static const char *const types[] = {
        [OPTION_INTEGER] = "integer", [OPTION_NUMBER] = "number",
        [OPTION_LEVEL] = "level",     [OPTION_LIST] = "list",
        [OPTION_WORD] = "word",       [OPTION_CALIBRATION] = "calibration"};
    json_add_text(object, "name", option->name);
    json_add_printable(object, "help", option->help);
    json_add_text(object, "type", types[option->type]);
    json_add_text(object, "default", option->fallback);
    json_object_object_add(object, "live", json_object_new_boolean(option->live));
    if (option->type == OPTION_WORD) {
        json_object *words = json_add_list(object, "words");
        for (size_t i = 0; option->words[i]; i++)
            json_object_array_add(words, must(json_object_new_string(option->words[i])));
    } else if (option->type != OPTION_CALIBRATION) {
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
        json_object *options = json_add_list(object, "options");
        for (const struct option *option = stage->options; option->name; option++)
            describe_option(json_add_object(options, NULL), option);
    }
    return json_finish(list);
}
