#include "daemon/engine/compile_helper.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/engine/compile_message.h"
#include "daemon/engine/own_program.h"
#include "daemon/log/log.h"
#include "kernels/runtime/binary.h"

/* This gives a third of a normal thread's share of a busy core. At the lowest priority, a build
 * beside a stream that fills the CPU would take minutes, and be mistaken for a hang. */
enum { NICENESS = 5 };

/* The batch policy keeps the helper from interrupting a thread that is running. Threads and the
 * linker inherit all of this, and none of it is worth failing for. */
static void lower_priority(void) {
    if (sched_getscheduler(0) != SCHED_IDLE)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), 0) + NICENESS);
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (file >= 0) {
        dprintf(file, "1000"); /* the first to be killed when memory runs out */
        close(file);
    }
    /* A failed build is tried again and again, perhaps because the disk is full. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

/* The helper keeps the daemon's blocked signals. So a SIGTERM to the whole service does not end a
 * build that the daemon needs for its last frames. */
static bool serve_request(struct kernel_orders *orders) {
    struct compile_message message;
    prctl(PR_SET_NAME, "rimlight-build");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!compile_message_read(STDIN_FILENO, &message, orders) || message.daemon != getppid()) {
        log_line(LOG_ERR, COMPILE_HELPER_FLAG " is only for the daemon's own use");
        return false;
    }
    lower_priority();
    const struct device *device = device_create_same(message.device_number, message.device_name,
                                                     message.driver, &message.error);
    message.type = !device                                           ? COMPILE_ANSWER_NO_DEVICE
                   : binary_make_all(device, orders, &message.error) ? COMPILE_ANSWER_BINARIES
                                                                     : COMPILE_ANSWER_ERROR;
    return compile_message_write(STDIN_FILENO, &message, orders);
}

void compile_helper_enter(int count, char **arguments) {
    struct kernel_orders orders = {0};
    /* The build would have to wait for a driver's exit handlers, so they are skipped. */
    if (count == 2 && strcmp(arguments[1], COMPILE_HELPER_FLAG) == 0)
        _exit(serve_request(&orders) ? EXIT_SUCCESS : EXIT_FAILURE);
    own_program_find(count);
}
