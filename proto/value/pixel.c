#include "proto/value/pixel.h"

#include <string.h>

#include "proto/base/words.h"

const char *const sample_names[] = {"uint8", "uint16",  "int16", "uint32",
                                    "int32", "float32", NULL,    "float64"};

static const char *const big_endian_codes[] = {">u1", ">u2", ">i2", ">u4", ">i4", ">f4"};

/* clang-format off */
#define ONE_CHANNEL(name, mosaic)                                                                  \
    {name "8", {{SAMPLE_U8, 1, mosaic}}},                                                          \
    {name "10", {{SAMPLE_U16, 1, mosaic, 10}}},                                                    \
    {name "12", {{SAMPLE_U16, 1, mosaic, 12}}},                                                    \
    {name "14", {{SAMPLE_U16, 1, mosaic, 14}}},                                                    \
    {name "16", {{SAMPLE_U16, 1, mosaic}}},                                                        \
    {name "10p", {{SAMPLE_U16, 1, mosaic, 10}, PACKING_10P}},                                      \
    {name "12p", {{SAMPLE_U16, 1, mosaic, 12}, PACKING_12P}},                                      \
    {name "14p", {{SAMPLE_U16, 1, mosaic, 14}, PACKING_14P}},                                      \
    {name "10Packed", {{SAMPLE_U16, 1, mosaic, 10}, PACKING_10_PACKED}},                           \
    {name "12Packed", {{SAMPLE_U16, 1, mosaic, 12}, PACKING_12_PACKED}}
#define COLOUR(name, ...)                                                                          \
    {name "8", {{SAMPLE_U8, 3}, __VA_ARGS__}},                                                     \
    {name "10", {{SAMPLE_U16, 3, .depth = 10}, __VA_ARGS__}},                                      \
    {name "12", {{SAMPLE_U16, 3, .depth = 12}, __VA_ARGS__}},                                      \
    {name "14", {{SAMPLE_U16, 3, .depth = 14}, __VA_ARGS__}},                                      \
    {name "16", {{SAMPLE_U16, 3}, __VA_ARGS__}}
/* clang-format on */

/* The first name of an encoding is the one that rimlight writes. */
static const struct {
    const char *name;
    struct encoding encoding;
} formats[] = {
    ONE_CHANNEL("Mono", MOSAIC_NONE),
    COLOUR("RGB", .reversed = false),
    COLOUR("BGR", .reversed = true),
    COLOUR("RGBa", .alpha = true),
    COLOUR("BGRa", .reversed = true, .alpha = true),
    ONE_CHANNEL("BayerRG", MOSAIC_RG),
    ONE_CHANNEL("BayerGR", MOSAIC_GR),
    ONE_CHANNEL("BayerGB", MOSAIC_GB),
    ONE_CHANNEL("BayerBG", MOSAIC_BG),
    {"YUV422_8", {{SAMPLE_U8, 3}, PACKING_YUYV}},
    {"YUV422_8_UYVY", {{SAMPLE_U8, 3}, PACKING_UYVY}},

    {"YCbCr422_8", {{SAMPLE_U8, 3}, PACKING_YUYV}},
    {"YCbCr422_8_CbYCrY", {{SAMPLE_U8, 3}, PACKING_UYVY}},

    /* GigE Vision 1's names. In colour, its "Packed" only means that the channels alternate. */
    {"YUV422_YUYV_Packed", {{SAMPLE_U8, 3}, PACKING_YUYV}},
    {"YUV422Packed", {{SAMPLE_U8, 3}, PACKING_UYVY}},
    {"RGB8Packed", {{SAMPLE_U8, 3}}},
    {"RGB10Packed", {{SAMPLE_U16, 3, .depth = 10}}},
    {"RGB12Packed", {{SAMPLE_U16, 3, .depth = 12}}},
    {"RGB16Packed", {{SAMPLE_U16, 3}}},
    {"BGR8Packed", {{SAMPLE_U8, 3}, .reversed = true}},
    {"BGR10Packed", {{SAMPLE_U16, 3, .depth = 10}, .reversed = true}},
    {"BGR12Packed", {{SAMPLE_U16, 3, .depth = 12}, .reversed = true}},
    {"RGBA8Packed", {{SAMPLE_U8, 3}, .alpha = true}},
    {"BGRA8Packed", {{SAMPLE_U8, 3}, .reversed = true, .alpha = true}},
};

/* A record on the local socket holds this many characters of a name, which identify any format. */
enum { NAME_PREFIX = 16 };

size_t sample_size(enum sample sample) {
    static const size_t sizes[] = {1, 2, 2, 4, 4, 4, [SAMPLE_F64] = 8};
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

struct spelling {
    char text[32];
    size_t length;
};

static struct spelling without_separators(const char *text) {
    struct spelling spelling = {0};
    for (; *text && spelling.length + 1 < sizeof spelling.text; text++)
        if (!strchr(" _-", *text))
            spelling.text[spelling.length++] = *text;
    return spelling;
}

/* Names that differ by one letter have different layouts, and the wrong layout gives wrong pixels
 * without an error. So only the separators and the words "Mono" and "Bayer" count as misspelt. */
static bool is_misspelling(const char *text, const char *format) {
    const char *family = *format == 'M' ? "Mono" : strncmp(format, "Bayer", 5) == 0 ? "Bayer" : "";
    struct spelling typed = without_separators(text);
    struct spelling layout = without_separators(format + strlen(family));
    if (typed.length < layout.length || typed.length - layout.length > strlen(family))
        return false;
    char *ending = typed.text + typed.length - layout.length;
    if (strcasecmp(ending, layout.text) != 0)
        return false;
    *ending = '\0';
    return !strpbrk(typed.text, "0123456789") && word_distance(typed.text, family) <= 1;
}

bool format_parse(const char *text, struct encoding *encoding, struct error *error) {
    size_t compared = strlen(text) == NAME_PREFIX ? NAME_PREFIX : strlen(text) + 1;
    for (size_t i = 0; i < COUNT(formats); i++) {
        if (strncasecmp(text, formats[i].name, compared) == 0) {
            *encoding = formats[i].encoding;
            return true;
        }
    }
    for (size_t i = 0; i < COUNT(formats); i++)
        if (is_misspelling(text, formats[i].name))
            return FAIL(error, "unknown format \"%.64s\"; did you mean \"%s\"?", text,
                        formats[i].name);
    return FAIL(error,
                "unknown format \"%.64s\"; have the camera send one of these: Mono, BayerRG, "
                "BayerGR, BayerGB or BayerBG followed by 8, 10, 12, 14, 16, 10p, 12p, 14p, "
                "10Packed or 12Packed; RGB, BGR, RGBa or BGRa followed by 8, 10, 12, 14 or 16; "
                "YUV422_8 or YUV422_8_UYVY",
                text);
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

bool encoding_is_yuv(const struct encoding *encoding) {
    return encoding->packing == PACKING_YUYV || encoding->packing == PACKING_UYVY;
}

int encoding_samples(const struct encoding *encoding) {
    return encoding->packing ? 1 : encoding->pixel.channels + encoding->alpha;
}

size_t encoding_bits(const struct encoding *encoding) {
    static const size_t packed[] = {
        [PACKING_10P] = 10,       [PACKING_12P] = 12,  [PACKING_14P] = 14, [PACKING_10_PACKED] = 12,
        [PACKING_12_PACKED] = 12, [PACKING_YUYV] = 16, [PACKING_UYVY] = 16};
    if (encoding->packing)
        return packed[encoding->packing];
    return 8 * sample_size(encoding->pixel.sample) * (size_t)encoding_samples(encoding);
}
