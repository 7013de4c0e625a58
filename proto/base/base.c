#include "proto/base/base.h"

#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static locale_t utf8;

static void load_utf8(void) {
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

void text_make_printable(char *text, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8);
    locale_t previous = uselocale(utf8);
    for (const char *end = text + size; text < end;) {
        wchar_t letter = 0;
        size_t length = mbrtowc(&letter, text, (size_t)(end - text), &(mbstate_t){0});
        if (length <= (size_t)(end - text) && iswprint((wint_t)letter))
            text += length;
        else
            *text++ = '?';
    }
    uselocale(previous);
}

void error_set(struct error *error, const char *format, ...) {
    struct error next; /* an argument may be the old text */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.text, sizeof next.text, format, arguments);
    va_end(arguments);
    text_make_printable(next.text, strlen(next.text));
    *error = next;
}

void error_prefix(struct error *error, const char *format, ...) {
    struct error context;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context.text, sizeof context.text, format, arguments);
    va_end(arguments);
    error_set(error, "%s: %s", context.text, error->text);
}

void *must(void *pointer) {
    if (!pointer) {
        fputs("rimlight: out of memory\n", stderr);
        abort();
    }
    return pointer;
}

char *text_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must(length < 0 ? NULL : text);
}
