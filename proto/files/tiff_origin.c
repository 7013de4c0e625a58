/* Handles the conventions that microscopy programs add to the TIFF standard. */
#include "proto/files/tiff_file.h"

#include <stdlib.h>
#include <string.h>

#include "proto/base/json.h"

enum {
    TAG_METAMORPH_PLANES = 33629, /* "UIC2", which has an entry for each plane */
    TAG_ZEISS_LSM = 34412,
};

/* The number of values in a tag that libtiff does not know, or 0 if the page lacks the tag. */
static size_t private_tag_count(TIFF *tiff, uint32_t tag) {
    const TIFFField *field = TIFFFindField(tiff, tag, TIFF_ANY);
    uint32_t count = 0;
    void *values = NULL;
    return field && TIFFFieldIsAnonymous(field) && TIFFGetField(tiff, tag, &count, &values) ? count
                                                                                            : 0;
}

static bool is_imagej(const char *description) {
    return strstr(description, "ImageJ=") == description;
}

static size_t imagej_frames(const char *description) {
    static const char key[] = "\nimages=";
    const char *count = is_imagej(description) ? strstr(description, key) : NULL;
    return count ? strtoul(count + strlen(key), NULL, 10) : 0;
}

/* With `truncate=True`, tifffile describes the file as {"shape": [...], "truncated": true}. */
static size_t tifffile_frames(TIFF *tiff, const char *description) {
    struct error not_json;
    json_object *object = json_parse_object(description, strlen(description), "", &not_json);
    json_object *shape = json_object_object_get(object, "shape");
    double frames = 0;
    if (json_object_get_boolean(json_object_object_get(object, "truncated")) &&
        json_object_is_type(shape, json_type_array)) {
        uint32_t width = 0, height = 0;
        uint16_t samples = 0;
        TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width);
        TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height);
        TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &samples);
        frames = 1;
        for (size_t i = 0; i < json_object_array_length(shape); i++)
            frames *= json_object_get_double(json_object_array_get_idx(shape, i));
        frames /= (double)width * height * samples;
    }
    json_object_put(object);
    return frames >= 1 && frames <= UINT32_MAX ? (size_t)frames : 0;
}

bool tiff_read_origin(struct tiff_file *file, struct error *error) {
    TIFF *tiff = file->tiff;
    const char *description = "";
    uint16_t compression = 0;
    TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_COMPRESSION, &compression);
    size_t planes = private_tag_count(tiff, TAG_METAMORPH_PLANES);
    file->display_tables = planes || is_imagej(description) || strstr(description, "<OME") ||
                           private_tag_count(tiff, TAG_ZEISS_LSM);
    if (!TIFFLastDirectory(tiff))
        return true;
    /* A stack can be stored as one page, with the pixels of the other frames after those of that
     * page. MetaMorph always does this, and ImageJ does it for files above 4 GiB. */
    if (compression != COMPRESSION_NONE)
        return planes <= 1 ||
               FAIL(error,
                    "a compressed MetaMorph stack of %zu planes is not supported; save it without "
                    "compression, or as a multi-page TIFF",
                    planes);
    file->stacked = planes                   ? planes
                    : is_imagej(description) ? imagej_frames(description)
                                             : tifffile_frames(tiff, description);
    return true;
}
