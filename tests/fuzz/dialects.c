/* A message on a plain socket, with SEPARATOR between its parts: read, unpacked, and answered. */
#include "proto/dialects/dialect.h"
#include "tests/fuzz/fuzz.h"

#define SEPARATOR "\n--\n"

enum { FRAME_BYTES_MAX = 1 << 20 };

/* Each part gets memory of its own, so that reading past its end is seen. */
static void split(const uint8_t *data, const uint8_t *end, struct parcel *parcel) {
    while (data && parcel->count < PARCEL_PARTS_MAX) {
        const uint8_t *next = memmem(data, (size_t)(end - data), SEPARATOR, strlen(SEPARATOR));
        size_t size = (size_t)((next ? next : end) - data);
        parcel->parts[parcel->count++] =
            (struct bytes){memcpy(must(malloc(size ? size : 1)), data, size), size};
        data = next ? next + strlen(SEPARATOR) : NULL;
    }
}

static void use(const struct parcel *parcel, const struct reading *reading) {
    const struct payload *payload = &reading->payload;
    const struct bytes *part = &parcel->parts[payload->part];
    const struct geometry *geometry = &reading->header.geometry;
    require(payload->bytes.data >= part->data &&
                payload->bytes.data + payload->bytes.size <= part->data + part->size,
            "the pixels lie in their part");
    struct error error = {""};
    if (payload->unpack && geometry_bytes(geometry) <= FRAME_BYTES_MAX) {
        volatile char *pixels = payload->unpack(payload, geometry, &error);
        if (pixels)
            pixels[geometry_bytes(geometry) - 1] = 0;
        else
            check_refusal(&error);
        free((void *)pixels);
    }
    struct result_header result = {reading->header};
    free(dialect_imagezmq.write(&result));
    free(dialect_array.write(&result));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct parcel parcel = {.stream = {DEFAULT_STREAM}};
    struct reading reading;
    split(data, data + size, &parcel);
    do {
        struct error error = {""};
        if (!dialect_read(NULL, &parcel, &reading, &error))
            check_refusal(&error);
        else if (reading.frames)
            use(&parcel, &reading);
        header_clear(&reading.header);
    } while (++parcel.index < reading.frames);
    for (size_t i = 0; i < parcel.count; i++)
        free((void *)parcel.parts[i].data);
    return 0;
}
