/* Treats Ctrl-C, SIGTERM and SIGHUP as requests to stop, so that a command can finish and clean
 * up. */
#pragma once

/* The longest time that a loop may wait without checking for an interrupt. */
enum { INTERRUPT_POLL_MS = 20 };

/* Until this is called, those signals end the program at once. */
void interrupt_catch(void);

/* Makes a second signal end the program at once, with exit status 1. */
void interrupt_exit_on_second(void);

/* Returns the number of these signals received so far. Any thread may call. */
int interrupt_count(void);
