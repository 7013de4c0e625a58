/* Fuzzes the file of windows. Each window that is accepted must have a pixel. */
#include "proto/files/windows_file.h"
#include "tests/fuzz/fuzz.h"

/* Writes the file in the current folder, which belongs to the fuzzer. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct window windows[WINDOWS_MAX];
    FILE *file = must(fopen("fuzzed.csv", "w"));
    fwrite(data, 1, size, file);
    fclose(file);
    struct error error = {""};
    size_t count = windows_file_read("fuzzed.csv", windows, &error);
    if (!count)
        check_refusal(&error);
    for (const struct window *window = windows; window < windows + count; window++)
        require(window->left < window->right && window->top < window->bottom, "it has a pixel");
    return 0;
}
