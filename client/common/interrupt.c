#include "client/common/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_int count;

static void on_signal(int number) {
    (void)number;
    count++;
}

void interrupt_catch(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) /* nohup ignores SIGHUP, and it must stay ignored */
        sigaction(SIGHUP, &action, NULL);
}

int interrupt_count(void) {
    return count;
}
