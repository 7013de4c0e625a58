#include "proto/files/npy_header.h"

#include <ctype.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "proto/files/filetype.h"

enum {
    TEXT_BYTES_MAX = UINT16_MAX,
    ALIGNMENT = 64,   /* of the array in the file */
    SHAPE_BYTES = 64, /* reserved for the shape's text */
    WORD_BYTES = 32,
};

#define MALFORMED "NPY: the header is not valid; " DAMAGED

/* The header's text is a Python dict. Each of these functions skips white space, and moves `*text`
 * past what it has read. */

static bool take(const char **text, const char *token) {
    *text += strspn(*text, " \t\r\n");
    bool found = strncmp(*text, token, strlen(token)) == 0;
    *text += found ? strlen(token) : 0;
    return found;
}

static bool take_string(const char **text, char word[WORD_BYTES]) {
    const char *quote = take(text, "'") ? "'" : take(text, "\"") ? "\"" : NULL;
    if (!quote)
        return false;
    size_t length = strcspn(*text, quote);
    snprintf(word, WORD_BYTES, "%.*s", (int)length, *text);
    *text += length;
    return take(text, quote);
}

static bool take_shape(const char **text, struct npy_header *header) {
    if (!take(text, "("))
        return false;
    for (header->axes = 0; !take(text, ")"); header->axes++) {
        if (!isdigit((unsigned char)**text))
            return false;
        char *end = NULL;
        uint64_t length = strtoull(*text, &end, 10);
        if (header->axes < NPY_AXES_MAX)
            header->shape[header->axes] = length;
        *text = end;
        take(text, "L"); /* Python 2 marked long integers */
        take(text, ",");
    }
    return true;
}

static bool refuse_dtype(const char *descr, struct error *error) {
    static const struct {
        const char *code, *name, *replacement;
    } dtypes[] = {{"f8", "float64", "float32"}, {"f2", "float16", "float32"},
                  {"i8", "int64", "int32"},     {"u8", "uint64", "uint32"},
                  {"i1", "int8", "int16"},      {"b1", "bool", "uint8"}};
    const char *code = descr + strspn(descr, "<>=|");
    for (size_t i = 0; i < COUNT(dtypes); i++)
        if (strcmp(code, dtypes[i].code) == 0)
            return FAIL(error, "an array of %s is not supported; save array.astype(\"%s\")",
                        dtypes[i].name, dtypes[i].replacement);
    return FAIL(error,
                "an array of %s is not supported; save an array of uint8, uint16, int16, uint32, "
                "int32 or float32",
                *code == 'O' ? "Python objects" : descr);
}

static bool parse_text(const char *text, struct npy_header *header, struct error *error) {
    char descr[WORD_BYTES] = "";
    bool has_order = false, has_shape = false, ok = take(&text, "{");
    while (ok && !take(&text, "}")) {
        char key[WORD_BYTES] = "";
        ok = take_string(&text, key) && take(&text, ":");
        if (ok && strcmp(key, "descr") == 0 && take(&text, "["))
            return FAIL(error, "a structured array is not an image; save one of its fields");
        if (strcmp(key, "descr") == 0)
            ok = ok && take_string(&text, descr);
        else if (strcmp(key, "fortran_order") == 0)
            ok = has_order =
                ok && ((header->fortran_order = take(&text, "True")) || take(&text, "False"));
        else
            ok = has_shape = ok && strcmp(key, "shape") == 0 && take_shape(&text, header);
        take(&text, ",");
    }
    if (!ok || !*descr || !has_order || !has_shape)
        return FAIL(error, MALFORMED);
    return dtype_parse(descr, &header->sample, &header->big_endian, error) ||
           refuse_dtype(descr, error);
}

bool npy_header_read(FILE *file, struct npy_header *header, struct error *error) {
    struct {
        char magic[sizeof NPY_MAGIC - 1];
        uint8_t major, minor;
    } start;
    uint32_t length = 0;
    *header = (struct npy_header){0};
    if (fread(&start, sizeof start, 1, file) != 1)
        return FAIL(error, MALFORMED);
    if (start.major < 1 || start.major > 3)
        return FAIL(error, "NPY version %d is not supported; save the array with numpy.save",
                    start.major);
    if (fread(&length, start.major == 1 ? 2 : 4, 1, file) != 1 ||
        (length = le32toh(length)) > TEXT_BYTES_MAX)
        return FAIL(error, MALFORMED);
    char *text = must(calloc(length + 1, 1));
    bool ok = (fread(text, length, 1, file) == 1 || FAIL(error, MALFORMED)) &&
              parse_text(text, header, error);
    free(text);
    return ok;
}

bool npy_header_write(FILE *file, const char *descr, const char *shape) {
    static const char start[] = NPY_MAGIC "\x01"; /* its final zero is the minor version */
    char *text = text_format("{'descr': %s, 'fortran_order': False, 'shape': %s}", descr, shape);
    size_t before = sizeof start + sizeof(uint16_t);
    size_t length =
        round_up(before + strlen(text) - strlen(shape) + SHAPE_BYTES, ALIGNMENT) - before;
    bool ok = fseeko(file, 0, SEEK_SET) == 0 && fwrite(start, sizeof start, 1, file) == 1 &&
              fwrite(&(uint16_t){htole16(length)}, sizeof(uint16_t), 1, file) == 1 &&
              fprintf(file, "%-*s\n", (int)length - 1, text) > 0 && fseeko(file, 0, SEEK_END) == 0;
    free(text);
    return ok;
}
