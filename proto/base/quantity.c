#include "proto/base/quantity.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct unit {
    const char *name;
    double factor;
};

/* A number that is not negative, then one of `units`. */
static bool scaled_parse(const char *text, const struct unit *units, size_t count, double *value) {
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || !(number >= 0))
        return false;
    end += strspn(end, " ");
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(end, units[i].name) == 0) {
            *value = number * units[i].factor;
            return *value < 0x1p62;
        }
    }
    return false;
}

bool number_parse(const char *text, double low, double high, double *value, struct error *error) {
    char *end = NULL;
    *value = strtod(text, &end);
    if (end == text || *end || !isfinite(*value))
        return FAIL(error, "\"%.64s\" is not a number; write one like 3 or 1.5", text);
    if (*value < low || *value > high)
        return FAIL(error, "%.64s is out of range; give %.10g to %.10g", text, low, high);
    return true;
}

bool integer_parse(const char *text, int64_t low, int64_t high, int64_t *value,
                   struct error *error) {
    double number = 0;
    if (!number_parse(text, fmax((double)low, -0x1p53), fmin((double)high, 0x1p53), &number, error))
        return false;
    if (number != floor(number))
        return FAIL(error, "%.64s is not a whole number", text);
    *value = (int64_t)number;
    return true;
}

bool size_parse(const char *text, size_t *bytes, struct error *error) {
    static const struct unit units[] = {
        {"", 1},         {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10},  {"KiB", 0x1p10},
        {"M", 0x1p20},   {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},   {"GB", 0x1p30},
        {"GiB", 0x1p30}, {"T", 0x1p40},  {"TB", 0x1p40},  {"TiB", 0x1p40},
    };
    double value = 0;
    if (!scaled_parse(text, units, COUNT(units), &value))
        return FAIL(error, "\"%.64s\" is not a size; write one like 512M or 2G", text);
    *bytes = (size_t)value;
    return true;
}

bool duration_parse(const char *text, double *seconds, struct error *error) {
    static const struct unit units[] = {
        {"", 1},   {"us", 1e-6}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1},
        {"m", 60}, {"min", 60},  {"h", 3600},  {"d", 86400},
    };
    return scaled_parse(text, units, COUNT(units), seconds) ||
           FAIL(error, "\"%.64s\" is not a time; write one like 30s, 5min or 8h", text);
}

struct numeral grouped(uint64_t value) {
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, value);
    struct numeral numeral = {0};
    char *out = numeral.text;
    for (int i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return numeral;
}

struct numeral size_text(uint64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    while (unit + 1 < COUNT(units) && bytes >> (10 * (unit + 1)))
        unit++;
    struct numeral numeral;
    snprintf(numeral.text, sizeof numeral.text, "%.4g %s", ldexp((double)bytes, -10 * (int)unit),
             units[unit]);
    return numeral;
}
