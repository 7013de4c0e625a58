/* A call into a driver that hangs cannot be interrupted. So a separate thread times such calls, and
 * ends the process with a message if one takes too long. Any thread may call. */
#pragma once

struct watchdog_timer;

enum { WATCHDOG_BRIEF = 1, WATCHDOG_LONG = 10 }; /* multiples of the limit; LONG is for compiling */

/* Starts the thread, which lasts as long as the process. No timer expires before this call.
 * `on_hang` is called on that thread, and must not return. */
void watchdog_start(double limit_s, void (*on_hang)(const char *what, double seconds));

/* The time after which a timer with this factor expires, once the thread has been started. */
double watchdog_limit_s(int limit_factor);

/* `what` is a constant, such as "finishing a frame". */
struct watchdog_timer *watchdog_begin(const char *what, int limit_factor);
void watchdog_end(struct watchdog_timer *timer);
