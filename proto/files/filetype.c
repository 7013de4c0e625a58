#include "proto/files/filetype.h"

#include <string.h>

static const struct filetype *types[] = {&filetype_tiff, &filetype_png, &filetype_jpeg,
                                         &filetype_pnm,  &filetype_bmp, &filetype_npy,
                                         &filetype_csv,  NULL};

void filetype_add(const struct filetype *type) {
    types[COUNT(types) - 1] = type;
}

const struct filetype *filetype_by_content(const uint8_t magic[MAGIC_BYTES]) {
    for (size_t i = 0; i < COUNT(types) && types[i]; i++)
        if (types[i]->recognise && types[i]->recognise(magic))
            return types[i];
    return NULL;
}

const struct filetype *filetype_by_name(const char *path) {
    for (size_t i = 0; i < COUNT(types) && types[i]; i++)
        for (const char *const *extension = types[i]->extensions; *extension; extension++)
            if (has_extension(path, *extension))
                return types[i];
    return NULL;
}

bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}
