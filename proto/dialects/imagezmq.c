/* imagezmq: [{msg, dtype, shape}, pixels] with colour as BGR, or [{msg}, JPEG]. */
#include <limits.h>
#include <stb_image.h>
#include <string.h>

#include "proto/dialects/dialect.h"
#include "proto/files/filetype.h"

static bool has(const struct parcel *parcel, const char *key) {
    return json_object_object_get_ex(parcel->json, key, NULL);
}

/* With any further key it is a header of our own, in which "msg" is only an unknown one. */
static bool recognise(const struct parcel *parcel) {
    return parcel->count == 2 && has(parcel, "msg") &&
           json_object_object_length(parcel->json) ==
               1 + has(parcel, "dtype") + has(parcel, "shape");
}

static void *unpack_jpeg(const struct payload *payload, const struct geometry *geometry,
                         struct error *error) {
    struct input input = {must(fmemopen((void *)payload->bytes.data, payload->bytes.size, "rb")),
                          payload->bytes.size};
    struct image image = {.limit = geometry_bytes(geometry)};
    if (!filetype_jpeg.read(&input, &image, error) ||
        (geometry_bytes(&image.geometry) != image.limit &&
         !FAIL(error, "JPEG: it gives its size in two ways")))
        image_clear(&image);
    fclose(input.file);
    return image.pixels;
}

static bool read_jpeg(struct reading *reading, struct error *error) {
    const struct bytes *jpeg = &reading->payload.bytes;
    int width = 0, height = 0, channels = 0;
    if (jpeg->size < MAGIC_BYTES || jpeg->size > INT_MAX || !filetype_jpeg.recognise(jpeg->data) ||
        !stbi_info_from_memory(jpeg->data, (int)jpeg->size, &width, &height, &channels))
        return FAIL(error,
                    "without \"shape\" the pixels must be a JPEG, but they do not begin as one");
    reading->payload.unpack = unpack_jpeg;
    return geometry_init(&reading->header.geometry, width, height,
                         &(struct encoding){{SAMPLE_U8, channels > 1 ? 3 : 1}}, 0, error);
}

static bool read_array(json_object *json, struct geometry *geometry, struct error *error) {
    struct description said = {0};
    if (!header_read_shape(json, false, &said, error) ||
        !json_get_text(json, "dtype", &said.dtype, error))
        return false;
    said.format = said.channels == 4 ? "BGRa8" : NULL;
    bool ok = geometry_describe(geometry, &said, error);
    geometry->encoding.reversed = said.channels > 1;
    return ok;
}

static bool read_imagezmq(const struct parcel *parcel, struct reading *reading,
                          struct error *error) {
    json_object *meta = must(json_object_new_object());
    json_object_object_add(meta, "msg",
                           json_object_get(json_object_object_get(parcel->json, "msg")));
    json_get_name(meta, "msg", &reading->header.stream, error); /* if it is a valid one */
    bool ok = dialect_keep_meta(meta, &reading->header, error);
    json_object_put(meta);
    return ok && (has(parcel, "shape") ? read_array(parcel->json, &reading->header.geometry, error)
                                       : read_jpeg(reading, error));
}

static char *write_imagezmq(const struct result_header *result) {
    const struct geometry *geometry = &result->header.geometry;
    json_object *object = must(json_object_new_object());
    json_add_text(object, "msg", result->header.stream.text);
    json_add_text(object, "dtype", sample_names[geometry->encoding.pixel.sample]);
    header_add_shape(object, geometry);
    return json_finish(object);
}

const struct dialect dialect_imagezmq = {"imagezmq", recognise, read_imagezmq, write_imagezmq,
                                         .is_bgr = true};
