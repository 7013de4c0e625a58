#include "kernels/graph/option.h"

#include <stdlib.h>
#include <string.h>

#include "proto/base/quantity.h"
#include "proto/base/words.h"

static bool parse_list(const struct option *option, char *text, struct value *value,
                       struct error *error) {
    value->list = must(calloc(OPTION_LIST_MAX, sizeof *value->list));
    for (const char *item; (item = strsep(&text, ",")); value->count++) {
        if (value->count == OPTION_LIST_MAX)
            return FAIL(error, "the list is past the limit of %d numbers", OPTION_LIST_MAX);
        if (!number_parse(item, option->low, option->high, &value->list[value->count], error)) {
            error_prefix(error, "number %zu", value->count + 1);
            return false;
        }
    }
    return true;
}

static bool parse_level(const struct option *option, char *text, struct value *value,
                        struct error *error) {
    size_t length = strlen(text);
    value->percent = length > 0 && text[length - 1] == '%';
    if (!value->percent)
        return number_parse(text, option->low, option->high, &value->number, error);
    text[length - 1] = '\0';
    return number_parse(text, 0, 100, &value->number, error);
}

static bool parse(const struct option *option, char *text, struct value *value,
                  struct error *error) {
    for (int i = 0; option->words && option->words[i]; i++) {
        if (strcasecmp(text, option->words[i]) == 0) {
            *value = (struct value){.is_word = true, .whole = i};
            return true;
        }
    }
    int64_t whole = 0;
    switch (option->type) {
    case OPTION_INTEGER:
        if (!integer_parse(text, (int64_t)option->low, (int64_t)option->high, &whole, error))
            return false;
        value->whole = (int)whole;
        value->number = value->whole;
        return true;
    case OPTION_NUMBER:
        return number_parse(text, option->low, option->high, &value->number, error);
    case OPTION_LEVEL:
        return parse_level(option, text, value, error);
    case OPTION_LIST:
        return parse_list(option, text, value, error);
    case OPTION_WORD:
        return word_find(text, option->words, option->name, error) >= 0;
    default:
        return name_parse(text, strlen(text), option->name, &value->name, error);
    }
}

static bool may_stay_unset(const struct option *option) {
    return option->fallback &&
           (strcmp(option->fallback, "auto") == 0 || strcmp(option->fallback, "none") == 0);
}

bool value_parse(const struct option *option, const char *text, struct value *value,
                 struct error *error) {
    *value = (struct value){0};
    if (may_stay_unset(option) && strcasecmp(text, option->fallback) == 0)
        return true;
    char *copy = must(strdup(text));
    value->set = parse(option, copy, value, error);
    free(copy);
    return value->set;
}

void value_clear(struct value *value) {
    free(value->list);
    calibration_release(value->image);
    *value = (struct value){0};
}

void option_describe(FILE *out, const struct option *option) {
    int column = fprintf(out, "    %s=%s", option->name, option->fallback ? option->fallback : "");
    fprintf(out, "%*s %s (%s", 20 - column, "", option->help, option->fallback ? "" : "required; ");
    if (option->type == OPTION_CALIBRATION)
        fputs("a TIFF in --state, without its .tif", out);
    else if (option->type != OPTION_WORD)
        fprintf(out, "%g to %g%s", option->low, option->high,
                option->type == OPTION_LEVEL ? ", or 0% to 100%" : "");
    for (size_t i = 0; option->words && option->words[i]; i++)
        fprintf(out, "%s%s",
                option->type != OPTION_WORD ? ", or "
                : i                         ? ", "
                                            : "",
                option->words[i]);
    fputs(")\n", out);
}
