#include "proto/pixel.h"

#include <string.h>

#include "proto/words.h"

const char *const sample_names[] = {"uint8", "uint16", "int16", "uint32", "int32", "float32", NULL};

static const char *const big_endian_codes[] = {">u1", ">u2", ">i2", ">u4", ">i4", ">f4"};

/* clang-format off */
#define BAYER(order)                                                                               \
    {"Bayer" #order "8", {{SAMPLE_U8, 1, MOSAIC_##order}}},                                        \
    {"Bayer" #order "10", {{SAMPLE_U16, 1, MOSAIC_##order, 10}}},                                  \
    {"Bayer" #order "12", {{SAMPLE_U16, 1, MOSAIC_##order, 12}}},                                  \
    {"Bayer" #order "16", {{SAMPLE_U16, 1, MOSAIC_##order}}},                                      \
    {"Bayer" #order "12p", {{SAMPLE_U16, 1, MOSAIC_##order, 12}, PACKING_12P}},                    \
    {"Bayer" #order "12Packed", {{SAMPLE_U16, 1, MOSAIC_##order, 12}, PACKING_12_PACKED}}
/* clang-format on */

static const struct {
    const char *name;
    struct encoding encoding;
} formats[] = {
    {"Mono8", {{SAMPLE_U8, 1}}},
    {"Mono10", {{SAMPLE_U16, 1, .depth = 10}}},
    {"Mono12", {{SAMPLE_U16, 1, .depth = 12}}},
    {"Mono14", {{SAMPLE_U16, 1, .depth = 14}}},
    {"Mono16", {{SAMPLE_U16, 1}}},
    {"Mono10p", {{SAMPLE_U16, 1, .depth = 10}, PACKING_10P}},
    {"Mono12p", {{SAMPLE_U16, 1, .depth = 12}, PACKING_12P}},
    {"Mono12Packed", {{SAMPLE_U16, 1, .depth = 12}, PACKING_12_PACKED}},
    {"RGB8", {{SAMPLE_U8, 3}}},
    {"BGR8", {{SAMPLE_U8, 3}, .reversed = true}},
    {"RGBa8", {{SAMPLE_U8, 3}, .alpha = true}},
    {"BGRa8", {{SAMPLE_U8, 3}, .reversed = true, .alpha = true}},
    {"RGB16", {{SAMPLE_U16, 3}}},
    BAYER(RG),
    BAYER(GR),
    BAYER(GB),
    BAYER(BG),
};

size_t sample_size(enum sample sample) {
    static const size_t sizes[] = {1, 2, 2, 4, 4, 4};
    return sizes[sample];
}

bool dtype_parse(const char *text, enum sample *sample, bool *big_endian, struct error *error) {
    const char *code = text + (*text && strchr("<>=|", *text));
    for (enum sample i = 0; i < SAMPLE_COUNT; i++) {
        if (strcasecmp(text, sample_names[i]) == 0 || strcmp(code, big_endian_codes[i] + 1) == 0) {
            *sample = i;
            *big_endian = *text == '>' && sample_size(i) > 1;
            return true;
        }
    }
    return FAIL(error,
                "dtype \"%.64s\" is not supported; convert the frame to uint8, uint16, int16, "
                "uint32, int32 or float32",
                text);
}

const char *dtype_name(enum sample sample, bool big_endian) {
    return big_endian ? big_endian_codes[sample] : sample_names[sample];
}

bool format_parse(const char *text, struct encoding *encoding, struct error *error) {
    struct word_search search = {.word = text};
    for (size_t i = 0; i < COUNT(formats); i++) {
        if (word_offer(&search, formats[i].name)) {
            *encoding = formats[i].encoding;
            return true;
        }
    }
    word_unknown(&search, "format", error);
    return false;
}

const char *format_name(const struct encoding *encoding) {
    struct encoding little = *encoding;
    little.big_endian = false;
    for (size_t i = 0; i < COUNT(formats); i++)
        if (encoding_equal(&little, &formats[i].encoding))
            return formats[i].name;
    return NULL;
}

const char *encoding_name(const struct encoding *encoding) {
    const struct pixel *pixel = &encoding->pixel;
    const char *format = format_name(encoding);
    if (format && (pixel->channels > 1 || pixel->mosaic || pixel->depth))
        return format;
    return dtype_name(pixel->sample, encoding->big_endian);
}

bool encoding_equal(const struct encoding *a, const struct encoding *b) {
    return a->pixel.sample == b->pixel.sample && a->pixel.channels == b->pixel.channels &&
           a->pixel.mosaic == b->pixel.mosaic && a->pixel.depth == b->pixel.depth &&
           a->packing == b->packing && a->reversed == b->reversed && a->alpha == b->alpha &&
           a->big_endian == b->big_endian;
}

int encoding_samples(const struct encoding *encoding) {
    return encoding->pixel.channels + encoding->alpha;
}

size_t encoding_bits(const struct encoding *encoding) {
    if (encoding->packing)
        return (size_t)encoding->pixel.depth;
    return 8 * sample_size(encoding->pixel.sample) * (size_t)encoding_samples(encoding);
}
