/* Fuzzes frame and result headers. An accepted header must mean the same after it is written. */
#include "proto/wire/header.h"

#include "tests/fuzz/fuzz.h"

static void pass_on(const struct result_header *result) {
    struct error error = {""};
    struct result_header again;
    char *text = result_header_write(result);
    require(result_header_parse(text, strlen(text), &again, &error), error.text);
    require(again.header.geometry.width == result->header.geometry.width &&
                again.header.frame == result->header.frame &&
                strcmp(again.annotations.columns, result->annotations.columns) == 0,
            "a result's header is read back");
    header_clear(&again.header);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error = {""};
    struct header header, again = {0};
    if (header_parse(data, size, DEFAULT_STREAM, &header, &error)) {
        require(geometry_check_size(&header.geometry, geometry_bytes(&header.geometry), &error),
                "a frame has its own size");
        char *text = header_write(&header);
        require(header_parse(text, strlen(text), DEFAULT_STREAM, &again, &error), error.text);
        require(geometry_bytes(&header.geometry) == geometry_bytes(&again.geometry) &&
                    header.frame == again.frame,
                "a header is read back");
        free(text);
    } else {
        check_refusal(&error);
    }
    header_clear(&header);
    header_clear(&again);

    struct result_header result;
    if (result_header_parse(data, size, &result, &error))
        pass_on(&result);
    header_clear(&result.header);
    return 0;
}
