/* Basics for all modules: errors, small allocations and a little arithmetic. Any thread may call.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NS_PER_S UINT64_C(1000000000)
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* What was wrong, the value, and how to fix it. The text is printable UTF-8: control characters and
 * broken sequences in quoted input become '?', so it can go into a log or a message as it is. */
struct error {
    char text[1024];
};

void error_set(struct error *error, const char *format, ...) PRINTF(2);

/* Puts context in front of the text that is there: "CONTEXT: text". */
void error_prefix(struct error *error, const char *format, ...) PRINTF(2);

/* For `return FAIL(error, ...)` in a function that returns bool. */
#define FAIL(...) (error_set(__VA_ARGS__), false)

/* Returns `pointer`, or aborts if it is NULL. Use it for small allocations, from whose failure a
 * program cannot recover. Allocations for pixels must be checked and report an error instead. */
void *must(void *pointer) __attribute__((returns_nonnull));

/* The caller frees the text. */
char *text_format(const char *format, ...) PRINTF(1);

/* Replaces each byte of a control character or of a broken UTF-8 sequence by '?'. */
void text_make_printable(char *text, size_t size);

static inline size_t divide_up(size_t value, size_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline size_t round_up(size_t value, size_t multiple) {
    return divide_up(value, multiple) * multiple;
}
