#include "daemon/engine/compile_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/engine/compile_message.h"
#include "daemon/engine/own_program.h"
#include "daemon/engine/watchdog.h"
#include "daemon/log/log.h"
#include "kernels/runtime/pocl.h"
#include "proto/base/clock.h"

enum {
    CHECK_MS = 50,
    KILL_WAIT_S = 5,
    EXIT_NOT_LOADED = 127, /* the loader's status when a library is missing */
};

struct helper {
    pid_t pid;
    int messages;
    int output;    /* the pipe from its standard output and error, or -1 after the pipe's end */
    siginfo_t end; /* si_pid is 0 while it runs */
    char line[300], remark[300]; /* its unfinished line, and the one that best explains a crash */
    size_t line_length;
};

/* The helper's output */

static void end_line(struct helper *helper) {
    helper->line[helper->line_length] = '\0';
    if (helper->line_length && !strcasestr(helper->remark, "error"))
        memcpy(helper->remark, helper->line, sizeof helper->remark);
    if (helper->line_length)
        log_line(LOG_INFO, "compiler: %s", helper->line);
    helper->line_length = 0;
}

/* Waits briefly for output and logs it. Returns whether there was any. */
static bool read_output(struct helper *helper, int timeout_ms) {
    char text[4096];
    if (poll(&(struct pollfd){helper->output, POLLIN}, 1, timeout_ms) <= 0)
        return false;
    ssize_t size = read(helper->output, text, sizeof text);
    for (ssize_t i = 0; i < size; i++) {
        if (text[i] != '\n')
            helper->line[helper->line_length++] = text[i];
        if (text[i] == '\n' || helper->line_length == sizeof helper->line - 1)
            end_line(helper);
    }
    if (size == 0) {
        close(helper->output);
        helper->output = -1;
    }
    return size > 0;
}

/* The process */

static bool start(struct helper *helper, const struct device *device,
                  const struct kernel_orders *orders, struct error *error) {
    struct compile_message request = {COMPILE_REQUEST, getpid(), device->number};
    snprintf(request.device_name, sizeof request.device_name, "%s", device->name);
    snprintf(request.driver, sizeof request.driver, "%s", device->driver);
    int ends[2];
    helper->messages = memfd_create("rimlight-build", MFD_CLOEXEC);
    if (helper->messages < 0 || !compile_message_write(helper->messages, &request, orders) ||
        pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(error, "%s", strerror(errno));
    helper->output = ends[0];
    bool ok =
        own_program_spawn(COMPILE_HELPER_FLAG, helper->messages, ends[1], &helper->pid, error);
    close(ends[1]);
    return ok;
}

/* Returns whether the helper has ended. It is not reaped, so its number is not given out again. */
static bool await_end(struct helper *helper, double limit_s, const atomic_bool *is_cancelled) {
    for (double deadline = clock_seconds() + limit_s;;) {
        if (waitid(P_PID, (id_t)helper->pid, &helper->end, WEXITED | WNOHANG | WNOWAIT) != 0 ||
            helper->end.si_pid)
            return true;
        if ((is_cancelled && *is_cancelled) || clock_seconds() > deadline)
            return false;
        read_output(helper, helper->output < 0 ? 1 : CHECK_MS);
    }
}

/* The helper's group includes any linker that it has started. A helper that is stuck in a driver
 * may not die at once, and is then left behind. */
static void kill_and_reap(struct helper *helper) {
    if (waitid(P_PID, (id_t)helper->pid, &helper->end, WEXITED | WNOHANG | WNOWAIT) == 0)
        kill(-helper->pid, SIGKILL);
    await_end(helper, KILL_WAIT_S, NULL);
    while (read_output(helper, 0))
        continue;
    end_line(helper);
    waitpid(helper->pid, NULL, WNOHANG);
}

/* The outcome */

static void explain_end(const struct helper *helper, struct error *error) {
    int status = helper->end.si_status;
    if (helper->end.si_code == CLD_EXITED)
        error_set(error, "the compiler exited with status %d", status);
    else if (status == SIGKILL)
        error_set(error, "the compiler was killed, perhaps because memory ran out");
    else
        error_set(error, "the compiler crashed (%s)", strsignal(status));
    if (*helper->remark)
        error_set(error, "%s: %s", error->text, helper->remark);
}

/* Fills in the error unless the answer is COMPILE_ANSWER_BINARIES. */
static enum compile_message_type read_answer(const struct helper *helper,
                                             struct kernel_orders *orders, struct error *error) {
    struct compile_message answer;
    if (compile_message_read(helper->messages, &answer, orders) && answer.type != COMPILE_REQUEST) {
        *error = answer.error;
        return answer.type;
    }
    explain_end(helper, error);
    bool never_ran = helper->end.si_code == CLD_EXITED && helper->end.si_status == EXIT_NOT_LOADED;
    return never_ran ? COMPILE_ANSWER_NO_DEVICE : COMPILE_ANSWER_ERROR;
}

static enum compile_outcome judge(const struct device *device, enum compile_message_type answer,
                                  struct error *error) {
    static atomic_bool has_warned;
    if (answer == COMPILE_ANSWER_BINARIES)
        return COMPILE_DONE;
    if (answer == COMPILE_ANSWER_NO_DEVICE)
        error_prefix(error, "cannot compile in a helper process");
    if (answer == COMPILE_ANSWER_NO_DEVICE && !device->is_pocl) {
        if (!atomic_exchange(&has_warned, true))
            log_line(LOG_WARNING, "the daemon compiles by itself, because it %s", error->text);
        return COMPILE_DONE;
    }
    /* PoCL fails in many ways on a full disk, and most of its messages do not say why. */
    struct error cause;
    if (device->is_pocl && !pocl_check_cache(&cause))
        error_set(error, "%s (%s)", cause.text, error->text);
    return COMPILE_FAILED;
}

static enum compile_outcome await_outcome(struct helper *helper, const struct device *device,
                                          struct kernel_orders *orders,
                                          const atomic_bool *is_cancelled, struct error *error) {
    double limit_s = watchdog_limit_s(WATCHDOG_LONG);
    bool has_ended = await_end(helper, limit_s, is_cancelled);
    kill_and_reap(helper);
    if (has_ended)
        return judge(device, read_answer(helper, orders, error), error);
    if (is_cancelled && *is_cancelled) {
        error_set(error, "the build is no longer needed");
        return COMPILE_FAILED;
    }
    error_set(error,
              "the compiler hangs: it was stopped after %g s; simplify the chain, or if the "
              "compiler is only slow, raise --hang",
              limit_s);
    return COMPILE_TIMED_OUT;
}

enum compile_outcome compile_process_run(const struct device *device, struct kernel_orders *orders,
                                         const atomic_bool *is_cancelled, struct error *error) {
    struct helper helper = {.messages = -1, .output = -1};
    enum compile_outcome outcome = start(&helper, device, orders, error)
                                       ? await_outcome(&helper, device, orders, is_cancelled, error)
                                       : judge(device, COMPILE_ANSWER_NO_DEVICE, error);
    if (helper.messages >= 0)
        close(helper.messages);
    if (helper.output >= 0)
        close(helper.output);
    return outcome;
}

bool compile_process_compile(const struct device *device, struct kernel_orders *orders,
                             struct error *error) {
    return compile_process_run(device, orders, NULL, error) == COMPILE_DONE;
}
