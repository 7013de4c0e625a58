/* A message on a plain socket, with SEPARATOR between its parts: read, unpacked, and answered. */
#include "proto/dialects/dialect.h"
#include "tests/fuzz/fuzz.h"

#define SEPARATOR "\n--\n"

enum { FRAME_BYTES_MAX = 1 << 20 };

/* Each part gets memory of its own, so that reading past its end is seen. */
static void split(const uint8_t *data, const uint8_t *end, struct multipart *message) {
    while (data && message->count < MULTIPART_PARTS_MAX) {
        const uint8_t *next = memmem(data, (size_t)(end - data), SEPARATOR, strlen(SEPARATOR));
        size_t size = (size_t)((next ? next : end) - data);
        message->parts[message->count++] =
            (struct bytes){memcpy(must(malloc(size ? size : 1)), data, size), size};
        data = next ? next + strlen(SEPARATOR) : NULL;
    }
}

static void use(const struct multipart *message, const struct parsed_frame *parsed) {
    const struct payload *payload = &parsed->payload;
    const struct bytes *part = &message->parts[payload->part];
    const struct geometry *geometry = &parsed->header.geometry;
    require(payload->bytes.data >= part->data &&
                payload->bytes.data + payload->bytes.size <= part->data + part->size,
            "the pixels lie in their part");
    struct error error = {""};
    if (payload->decompress && geometry_bytes(geometry) <= FRAME_BYTES_MAX) {
        volatile char *pixels = payload->decompress(payload, geometry, &error);
        if (pixels)
            pixels[geometry_bytes(geometry) - 1] = 0;
        else
            check_refusal(&error);
        free((void *)pixels);
    }
    struct result_header result = {parsed->header};
    free(dialect_imagezmq.write(&result));
    free(dialect_array.write(&result));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct multipart message = {.stream = {DEFAULT_STREAM}};
    struct parsed_frame parsed;
    split(data, data + size, &message);
    do {
        struct error error = {""};
        if (!dialect_read(NULL, &message, &parsed, &error))
            check_refusal(&error);
        else if (parsed.frames)
            use(&message, &parsed);
        header_clear(&parsed.header);
    } while (++message.index < parsed.frames);
    for (size_t i = 0; i < message.count; i++)
        free((void *)message.parts[i].data);
    return 0;
}
