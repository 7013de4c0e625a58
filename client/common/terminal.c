#include "client/common/terminal.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "proto/base/clock.h"
#include "proto/base/quantity.h"

static const double PROGRESS_DELAY = 0.5, PROGRESS_PERIOD = 0.1; /* seconds */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the progress line */
static struct {
    double began, due; /* 0 between pieces of work */
    bool drawn, disabled;
} progress;

static void erase_progress(void) {
    if (progress.drawn)
        fputs("\r\033[K", stderr);
    progress.drawn = false;
}

__attribute__((format(printf, 3, 0))) static void
write_line(FILE *file, const char *prefix, const char *format, va_list arguments) {
    struct error line;
    vsnprintf(line.text, sizeof line.text, format, arguments);
    error_set(&line, "%s", line.text);
    pthread_mutex_lock(&lock);
    erase_progress();
    fprintf(file, "%s%s\n", prefix, line.text);
    pthread_mutex_unlock(&lock);
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(stderr, "rimlight: ", format, arguments);
    va_end(arguments);
}

void print_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(stdout, "", format, arguments);
    va_end(arguments);
}

/* JSON allows DEL and the C1 control characters in strings. They are escaped here, because
 * terminals would act on them. */
void print_json(const char *json) {
    pthread_mutex_lock(&lock);
    erase_progress();
    for (const uint8_t *at = (const uint8_t *)json; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
            printf("\\u%04x", *++at);
        else if (*at == 0x7f)
            fputs("\\u007f", stdout);
        else
            putchar(*at < ' ' ? ' ' : *at);
    }
    putchar('\n');
    pthread_mutex_unlock(&lock);
}

bool flush_output(struct error *error) {
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           FAIL(error, "cannot write to standard output: %s", strerror(errno));
}

static void draw_progress(uint64_t done, uint64_t total, double seconds) {
    double rate = (double)done / seconds;
    if (total > done && done)
        fprintf(stderr, "\r%s of %s, %.1f frames/s, %.0f s left\033[K", grouped(done).text,
                counted(total, "frame").text, rate, (double)(total - done) / rate);
    else
        fprintf(stderr, "\r%s in %.0f s, %.1f frames/s\033[K", counted(done, "frame").text, seconds,
                rate);
    progress.drawn = true;
}

void progress_show(uint64_t done, uint64_t total) {
    double now = clock_seconds();
    pthread_mutex_lock(&lock);
    if (!progress.began) {
        progress.began = now;
        progress.due = now + PROGRESS_DELAY;
    }
    if (now >= progress.due) {
        progress.due = now + PROGRESS_PERIOD;
        if (!progress.disabled && isatty(STDERR_FILENO))
            draw_progress(done, total, now - progress.began);
    }
    pthread_mutex_unlock(&lock);
}

void progress_disable_on_terminal(void) {
    pthread_mutex_lock(&lock);
    progress.disabled = isatty(STDOUT_FILENO);
    pthread_mutex_unlock(&lock);
}

void progress_end(void) {
    pthread_mutex_lock(&lock);
    erase_progress();
    progress.began = 0;
    pthread_mutex_unlock(&lock);
}

struct phrase counted(uint64_t count, const char *noun) {
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s %s%s", grouped(count).text, noun,
             count == 1 ? "" : "s");
    return phrase;
}
