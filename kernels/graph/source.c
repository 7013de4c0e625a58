#include "kernels/graph/source.h"

#include <stdarg.h>
#include <string.h>

#include "proto/base/embedded.h"

#define SECTION_MARK "/* == "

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
