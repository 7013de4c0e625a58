/* Fuzzes the settings file. Accepted settings must be accepted again after they are printed. */
#include "daemon/settings/settings.h"

#include "tests/fuzz/fuzz.h"

/* Writes the file in the current folder, which belongs to the fuzzer. */
static struct settings *load(const void *text, size_t size, struct error *error) {
    static char *const arguments[] = {"--config", "fuzzed.ini", NULL};
    FILE *file = must(fopen(arguments[1], "w"));
    fwrite(text, 1, size, file);
    fclose(file);
    return settings_create(arguments, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error = {""};
    struct settings *settings = load(data, size, &error);
    if (!settings) {
        check_refusal(&error);
        return 0;
    }
    char *text = settings_write(settings);
    struct settings *again = load(text, strlen(text), &error);
    require(again, error.text);
    settings_destroy(again);
    settings_destroy(settings);
    free(text);
    return 0;
}
