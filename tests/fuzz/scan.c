/* Fuzzes what a recorder does with a producer's bytes: finding the numbers in `meta`, and
 * compressing pixels, which must expand to what they were. */
#include "client/hdf5/chunk_codec.h"
#include "client/hdf5/number_datasets.h"
#include "proto/dialects/lz4_blocks.h"
#include "tests/fuzz/fuzz.h"

/* Makes the file in the current folder, which belongs to the fuzzer. */
static void find_numbers(const uint8_t *data, size_t size) {
    static hid_t file;
    hdf5_begin();
    file = file ? file : H5Fcreate("fuzzed.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    struct number_datasets *numbers = number_datasets_create(file, "meta", 0);
    char *json = must(strndup((const char *)data, size));
    number_datasets_read(numbers, json);
    free(json);
    number_datasets_destroy(numbers);
    require(!hdf5_has_failed(), "no text is a failure");
}

static void compress_and_expand(const uint8_t *data, size_t size, size_t element) {
    uint8_t *chunk = must(malloc(chunk_bound(size)));
    struct payload payload = {
        .bytes = {chunk, chunk_compress(COMPRESSION_BSLZ4, data, size, element, chunk)},
        .element = element};
    struct error error;
    void *plain =
        lz4_blocks_check(&payload, size, &error) ? lz4_blocks_expand(&payload, size, &error) : NULL;
    require(plain && memcmp(plain, data, size) == 0, "a chunk expands to its samples");
    free(plain);
    free(chunk);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    find_numbers(data, size);
    for (size_t element = 1; element <= 4 && element <= size; element *= 2)
        compress_and_expand(data, size - size % element, element);
    return 0;
}
