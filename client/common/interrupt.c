#include "client/common/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int count;
static atomic_bool exits_on_second;

static void on_signal(int number) {
    (void)number;
    if (++count > 1 && exits_on_second)
        _exit(EXIT_FAILURE);
}

void interrupt_catch(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) /* nohup ignores SIGHUP, and it must stay ignored */
        sigaction(SIGHUP, &action, NULL);
}

void interrupt_exit_on_second(void) {
    exits_on_second = true;
}

int interrupt_count(void) {
    return count;
}
