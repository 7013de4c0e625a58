/* A .npy file. A frame that is accepted can be written, and then reads back the same. */
#include "proto/files/npy_header.h"
#include "proto/files/reader.h"
#include "proto/files/writer.h"
#include "tests/fuzz/fuzz.h"

enum { FRAME_BYTES_MAX = 1 << 20 };

/* The files are in the current folder, which is the fuzzer's own. */
static void check_round_trip(const struct image *image) {
    struct error error = {""};
    struct image again = {.limit = FRAME_BYTES_MAX};
    remove("written.npy");
    struct writer *writer = writer_create("written.npy", false, &error);
    require(writer && writer_write(writer, &image->geometry, image->pixels, NULL, &error) &&
                writer_publish(writer, &error),
            error.text);
    writer_destroy(writer);
    struct reader *reader = reader_create("written.npy", &error);
    require(reader && reader_read(reader, &again, &error), error.text);
    require(geometry_equal(&again.geometry, &image->geometry) &&
                memcmp(again.pixels, image->pixels, geometry_bytes(&image->geometry)) == 0,
            "a frame reads back the same");
    reader_destroy(reader);
    image_clear(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    FILE *file = must(fopen("fuzzed.npy", "w"));
    fputs(NPY_MAGIC, file); /* so that no other type's reader gets the file */
    fwrite(data, 1, size, file);
    fclose(file);
    struct error error = {""};
    struct image image = {.limit = FRAME_BYTES_MAX};
    struct reader *reader = must(reader_create("fuzzed.npy", &error));
    bool ok = reader_read(reader, &image, &error);
    while (ok && reader_has_more(reader))
        ok = reader_read(reader, &image, &error);
    if (ok)
        check_round_trip(&image);
    else
        check_refusal(&error);
    reader_destroy(reader);
    image_clear(&image);
    return 0;
}
