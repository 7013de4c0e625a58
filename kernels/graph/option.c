#include "kernels/graph/option.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/quantity.h"
#include "proto/base/words.h"
#include "proto/value/annotations.h"

enum { SIGMAS_MAX = 1000 };

static bool parse_list(const struct option *option, char *text, struct value *value,
                       struct error *error) {
    size_t most = option->list_max ? option->list_max : OPTION_LIST_MAX;
    value->list = must(calloc(most, sizeof *value->list));
    for (const char *item; (item = strsep(&text, ",")); value->count++) {
        if (value->count == most)
            return FAIL(error, "the list is past the limit of %zu numbers", most);
        if (!number_parse(item, option->low, option->high, &value->list[value->count], error)) {
            error_prefix(error, "number %zu", value->count + 1);
            return false;
        }
    }
    return true;
}

/* Removes `ending` from the text, if the text ends in it. */
static bool cut_ending(char *text, const char *ending) {
    size_t length = strlen(text), size = strlen(ending);
    bool found = length >= size && strcasecmp(text + length - size, ending) == 0;
    if (found)
        text[length - size] = '\0';
    return found;
}

static bool parse_level(const struct option *option, char *text, struct value *value,
                        struct error *error) {
    bool of_pixels = option->type == OPTION_LEVEL;
    value->level = cut_ending(text, "%")                        ? LEVEL_PERCENTILE
                   : of_pixels && strcasecmp(text, "otsu") == 0 ? LEVEL_OTSU
                   : of_pixels && cut_ending(text, "sigma")     ? LEVEL_SIGMAS
                                                                : LEVEL_NUMBER;
    if (value->level == LEVEL_OTSU)
        return true;
    if (value->level != LEVEL_NUMBER)
        return number_parse(text, 0, value->level == LEVEL_SIGMAS ? SIGMAS_MAX : 100,
                            &value->number, error);
    if (number_parse(text, option->low, option->high, &value->number, error))
        return true;
    error_set(error, "%s; a level is a number%s", error->text,
              of_pixels
                  ? ", a percentile such as 99%, otsu, or a multiple of the noise such as 5sigma"
                  : " or a percentile such as 99%");
    return false;
}

static bool parse_length(const struct option *option, char *text, struct value *value,
                         struct error *error) {
    char *unit = text + strlen(text);
    while (unit > text && (isalpha((unsigned char)unit[-1]) || !isascii(unit[-1])))
        unit--;
    if (!*unit || strlen(unit) >= UNIT_TEXT_SIZE)
        return FAIL(error,
                    "give a number and a unit of up to %d letters, without a space, as in "
                    "%s=3.45um",
                    UNIT_TEXT_SIZE - 1, option->name);
    struct error printable;
    error_set(&printable, "%s", unit);
    memcpy(value->name.text, printable.text, UNIT_TEXT_SIZE);
    *unit = '\0';
    return number_parse(text, option->low, option->high, &value->number, error);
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
    case OPTION_GRADIENT_LEVEL:
    case OPTION_LEVEL:
        return parse_level(option, text, value, error);
    case OPTION_LENGTH:
        return parse_length(option, text, value, error);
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

const struct value *value_check_odd_size(const struct value *size, struct error *error) {
    if (!size->set || size->whole % 2)
        return NULL;
    error_set(error, "the size must be odd; use %d or %d", size->whole - 1, size->whole + 1);
    return size;
}

void option_describe(FILE *out, const struct option *option) {
    int column = fprintf(out, "    %s=%s", option->name, option->fallback ? option->fallback : "");
    fprintf(out, "%*s %s (%s", 20 - column, "", option->help, option->fallback ? "" : "required; ");
    if (option->type == OPTION_CALIBRATION)
        fputs("a TIFF in --state, without its .tif", out);
    else if (option->type == OPTION_WINDOWS)
        fputs("a CSV file in --state, without its .csv", out);
    else if (option->type == OPTION_LENGTH)
        fputs("a number and a unit, such as 3.45um", out);
    else if (option->type != OPTION_WORD)
        fprintf(out, "%g to %g%s", option->low, option->high,
                option->type == OPTION_LEVEL            ? ", 0% to 100%, otsu, or such as 5sigma"
                : option->type == OPTION_GRADIENT_LEVEL ? ", or 0% to 100%"
                                                        : "");
    for (size_t i = 0; option->words && option->words[i]; i++)
        fprintf(out, "%s%s",
                option->type != OPTION_WORD ? ", or "
                : i                         ? ", "
                                            : "",
                option->words[i]);
    fputs(")\n", out);
}
