/* A driver that hangs cannot be woken. So a thread keeps watch over whatever waits for one, and
 * ends the process with the cause. Any thread may call. */
#pragma once

struct watchdog_timer;

enum { WATCHDOG_BRIEF = 1, WATCHDOG_LONG = 10 }; /* times the limit; the second is for compiling */

/* Starts the thread, which lasts as long as the process. Until then no vigil runs out. `on_hang` is
 * called on that thread, and does not return. */
void watchdog_start(double limit_s, void (*on_hang)(const char *what, double seconds));

/* `what` is a constant, such as "finishing a frame". */
struct watchdog_timer *watchdog_begin(const char *what, int limit_factor);
void watchdog_end(struct watchdog_timer *timer);
