/* imagezmq: [{msg, dtype, shape}, pixels] with colour as BGR, or [{msg}, JPEG]. */
#include <limits.h>
#include <stb_image.h>

#include "proto/dialects/dialect.h"
#include "proto/files/filetype.h"

static bool has(const struct multipart *message, const char *key) {
    return json_object_object_get_ex(message->json, key, NULL);
}

/* A header with any other key is a native one, in which "msg" is merely an unknown key. */
static bool recognise(const struct multipart *message) {
    return message->count == 2 && has(message, "msg") &&
           json_object_object_length(message->json) ==
               1 + has(message, "dtype") + has(message, "shape");
}

static void *decode_jpeg(const struct payload *payload, const struct geometry *geometry,
                         struct error *error) {
    struct input input = {must(fmemopen((void *)payload->bytes.data, payload->bytes.size, "rb")),
                          payload->bytes.size};
    struct image image = {.limit = geometry_bytes(geometry)};
    if (!filetype_jpeg.read(&input, &image, error) ||
        (geometry_bytes(&image.geometry) != image.limit &&
         !FAIL(error, "JPEG: it declares two different sizes")))
        image_clear(&image);
    fclose(input.file);
    return image.pixels;
}

static bool read_jpeg(struct parsed_frame *parsed, struct error *error) {
    const struct bytes *jpeg = &parsed->payload.bytes;
    int width = 0, height = 0, channels = 0;
    if (jpeg->size < MAGIC_BYTES || jpeg->size > INT_MAX || !filetype_jpeg.recognise(jpeg->data) ||
        !stbi_info_from_memory(jpeg->data, (int)jpeg->size, &width, &height, &channels))
        return FAIL(error, "without \"shape\" the pixels must be a JPEG, but they do not begin "
                           "with a JPEG header");
    parsed->payload.decompress = decode_jpeg;
    return geometry_init(&parsed->header.geometry, width, height,
                         &(struct encoding){{SAMPLE_U8, channels > 1 ? 3 : 1}}, 0, error);
}

static bool read_array(json_object *json, struct geometry *geometry, struct error *error) {
    struct description description = {0};
    if (!header_read_shape(json, false, &description, error) ||
        !json_get_text(json, "dtype", &description.dtype, error))
        return false;
    description.format = description.channels == 4 ? "BGRa8" : NULL;
    bool ok = geometry_describe(geometry, &description, error);
    geometry->encoding.reversed = description.channels > 1;
    return ok;
}

static bool read_imagezmq(const struct multipart *message, struct parsed_frame *parsed,
                          struct error *error) {
    json_object *meta = must(json_object_new_object());
    json_object_object_add(meta, "msg",
                           json_object_get(json_object_object_get(message->json, "msg")));
    json_get_name(meta, "msg", &parsed->header.stream, error); /* used only if it is a valid name */
    bool ok = dialect_keep_meta(meta, &parsed->header, error);
    json_object_put(meta);
    return ok && (has(message, "shape") ? read_array(message->json, &parsed->header.geometry, error)
                                        : read_jpeg(parsed, error));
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
