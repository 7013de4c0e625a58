#include "kernels/source.h"

#include <stdarg.h>
#include <string.h>

#include "proto/embedded.h"

#define SECTION_MARK "/* == "
#define QUOTE_MARK "// the file "

extern const struct embedded_file kernel_files[];

const char *source_file(const char *name) {
    return must((void *)embedded_find(kernel_files, name));
}

void source_include(FILE *out, struct snippet snippet) {
    const char *text = source_file(snippet.file), *end = NULL;
    if (snippet.section) {
        char heading[64];
        snprintf(heading, sizeof heading, SECTION_MARK "%s == */\n", snippet.section);
        text = (const char *)must(strstr(text, heading)) + strlen(heading);
        end = strstr(text, SECTION_MARK);
    }
    fprintf(out, "\n/* %s %s */\n", snippet.file, snippet.section ? snippet.section : "");
    fwrite(text, 1, end ? (size_t)(end - text) : strlen(text), out);
}

void source_quote(FILE *out, const char *path, const char *text) {
    struct error printable;
    error_set(&printable, "%s", path);
    fprintf(out, "\n" QUOTE_MARK "%s\n%s\n\n", printable.text, text);
}

/* Counted here, because NVIDIA's compiler ignores #line in its messages. */
void source_blame(const char *source, long line, struct error *error) {
    const char *path = NULL;
    long first = 0;
    for (long number = 1; number < line && *source; number++) {
        if (strncmp(source, QUOTE_MARK, strlen(QUOTE_MARK)) == 0) {
            path = source + strlen(QUOTE_MARK);
            first = number;
        }
        source += strcspn(source, "\n");
        source += *source != '\0';
    }
    if (path)
        error_prefix(error, "%.*s:%ld", (int)strcspn(path, "\n"), path, line - first);
}

void source_define(FILE *out, const char *name, const char *format, ...) {
    fprintf(out, "#undef %s\n#define %s ", name, name);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(out, format, arguments);
    va_end(arguments);
    fputc('\n', out);
}

void source_number(FILE *out, const char *name, int value) {
    source_define(out, name, "%d", value);
}
