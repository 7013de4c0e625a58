/* Ctrl-C, SIGTERM and SIGHUP as requests to stop, so that a command can finish and clean up. */
#pragma once

/* The longest that a loop waits without looking for an interrupt. */
enum { INTERRUPT_POLL_MS = 20 };

/* Until this is called, those signals end the program at once. */
void interrupt_catch(void);

/* How many have come. Any thread may call. */
int interrupt_count(void);
