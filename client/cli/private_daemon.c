#include "client/cli/private_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/common/interrupt.h"
#include "client/common/program.h"
#include "client/common/temporary_path.h"
#include "client/common/terminal.h"
#include "proto/base/clock.h"
#include "proto/base/file.h"

enum {
    START_SECONDS = 120, /* a driver can take a long time to initialise a GPU */
    STOP_SECONDS = 10,
    FOLDER_BYTES = 96, /* a socket's path is limited to 108 bytes */
    ADDRESS_BYTES = FOLDER_BYTES + 16,
};

struct private_daemon {
    char folder[FOLDER_BYTES];
    struct temporary_path *temporary; /* removes the folder */
    char serve[ADDRESS_BYTES];
    struct sockaddr_un notify;
    int notices;
    FILE *log;
    pid_t pid; /* 0 unless the daemon is running */
    int wait_status;
};

static bool make_folder(struct private_daemon *daemon, struct error *error) {
    const char *parent = getenv("TMPDIR");
    /* Not every folder's name can be part of an endpoint. */
    if (!parent || *parent != '/' || strchr(parent, '?') ||
        strlen(parent) + sizeof TEMPORARY_FOLDER_NAME > sizeof daemon->folder)
        parent = P_tmpdir;
    char *folder = temporary_folder_create(parent, error);
    if (!folder)
        return false;
    snprintf(daemon->folder, sizeof daemon->folder, "%s", folder);
    free(folder);
    daemon->temporary = temporary_path_create(daemon->folder, error);
    if (!daemon->temporary)
        rmdir(daemon->folder);
    return daemon->temporary;
}

static bool open_channels(struct private_daemon *daemon, struct error *error) {
    char log[ADDRESS_BYTES];
    struct sockaddr_un *notify = &daemon->notify;
    notify->sun_family = AF_UNIX;
    snprintf(notify->sun_path, sizeof notify->sun_path, "%s/notify", daemon->folder);
    snprintf(log, sizeof log, "%s/log", daemon->folder);
    daemon->notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return (daemon->notices >= 0 &&
            bind(daemon->notices, (struct sockaddr *)notify, sizeof *notify) == 0 &&
            (daemon->log = fopen(log, "a+e"))) ||
           FAIL(error, "cannot work in %s: %s; set TMPDIR to a folder on a local disk",
                daemon->folder, strerror(errno));
}

/* Runs in the child. posix_spawn cannot be used, because it cannot request a signal when the parent
 * exits. */
static _Noreturn void exec_daemon(const struct private_daemon *daemon, const char **command,
                                  pid_t parent) {
    signal(SIGTERM, SIG_DFL);
    /* After SIGTERM, the daemon would first finish work whose results nobody can receive. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0); /* Ctrl-C must reach only the command, which stops the daemon later */
    dup2(fileno(daemon->log), STDOUT_FILENO);
    dup2(fileno(daemon->log), STDERR_FILENO);
    setenv("NOTIFY_SOCKET", daemon->notify.sun_path, true);
    unsetenv("WATCHDOG_USEC");
    if (getppid() == parent)
        execv(*command, (char **)command);
    say("cannot run %s: %s; build or install it again", *command, strerror(errno));
    _exit(STATUS_FAILED);
}

static bool spawn(struct private_daemon *daemon, const char *const *flags, struct error *error) {
    char *program = program_find("rimlightd", error);
    if (!program)
        return false;
    char ingest[ADDRESS_BYTES], publish[ADDRESS_BYTES], local[ADDRESS_BYTES];
    snprintf(local, sizeof local, "%s/local", daemon->folder);
    snprintf(ingest, sizeof ingest, "ipc://%s/ingest", daemon->folder);
    snprintf(publish, sizeof publish, "ipc://%s/publish", daemon->folder);
    snprintf(daemon->serve, sizeof daemon->serve, "ipc://%s/serve", daemon->folder);
    const char *fixed[] = {program,       "--ingest", ingest, "--publish", publish, "--serve",
                           daemon->serve, "--local",  local,  "--stall",   "1000d"};
    size_t count = 0;
    while (flags[count])
        count++;
    const char **command = must(calloc(COUNT(fixed) + count + 1, sizeof *command));
    memcpy(command, fixed, sizeof fixed);
    memcpy(command + COUNT(fixed), flags, count * sizeof *flags);

    pid_t parent = getpid(), child = fork();
    if (child == 0)
        exec_daemon(daemon, command, parent);
    if (child < 0)
        error_set(error, "cannot start rimlightd: %s; check `ulimit -u`", strerror(errno));
    daemon->pid = child > 0 ? child : 0;
    free(command);
    free(program);
    return child > 0;
}

static bool is_running(struct private_daemon *daemon, int wait_flags) {
    if (daemon->pid && waitpid(daemon->pid, &daemon->wait_status, wait_flags) != 0)
        daemon->pid = 0;
    return daemon->pid;
}

/* Waits for one sd_notify message, and returns whether it says that the daemon is ready. */
static bool receive_ready_notice(const struct private_daemon *daemon, int timeout_ms) {
    char lines[4096] = "\n";
    if (poll(&(struct pollfd){daemon->notices, POLLIN}, 1, timeout_ms) <= 0 ||
        recv(daemon->notices, lines + 1, sizeof lines - 2, MSG_DONTWAIT) < 0)
        return false;
    return strstr(lines, "\nREADY=1");
}

/* The daemon has already removed control characters from its log. */
static void show_log(const struct private_daemon *daemon) {
    char chunk[BUFSIZ];
    rewind(daemon->log);
    for (size_t size = 0; (size = fread(chunk, 1, sizeof chunk, daemon->log));)
        fwrite(chunk, 1, size, stderr);
    if (WIFSIGNALED(daemon->wait_status))
        say("rimlightd ended with the signal \"%s\"", strsignal(WTERMSIG(daemon->wait_status)));
}

static enum exit_status wait_until_ready(struct private_daemon *daemon, struct error *error) {
    double deadline = clock_seconds() + START_SECONDS;
    while (!receive_ready_notice(daemon, INTERRUPT_POLL_MS)) {
        if (!is_running(daemon, WNOHANG)) {
            error_set(error, "rimlightd did not start");
            bool refused =
                WIFEXITED(daemon->wait_status) && WEXITSTATUS(daemon->wait_status) == STATUS_USAGE;
            return refused ? STATUS_USAGE : STATUS_FAILED;
        }
        if (interrupt_count()) {
            error_set(error, "interrupted");
            return STATUS_FAILED;
        }
        if (clock_seconds() > deadline) {
            error_set(error, "rimlightd is not ready after %d s; try `rimlightd --list-devices`",
                      START_SECONDS);
            return STATUS_FAILED;
        }
    }
    return STATUS_OK;
}

enum exit_status private_daemon_start(const char *const *flags, struct private_daemon **daemon,
                                      struct error *error) {
    *daemon = must(calloc(1, sizeof **daemon));
    (*daemon)->notices = -1;
    if (!make_folder(*daemon, error) || !open_channels(*daemon, error) ||
        !spawn(*daemon, flags, error))
        return STATUS_FAILED;
    enum exit_status status = wait_until_ready(*daemon, error);
    /* Unread messages would fill the socket and block the daemon. Without the socket's file,
     * sending them fails instead. */
    unlink((*daemon)->notify.sun_path);
    return status;
}

const char *private_daemon_address(const struct private_daemon *daemon) {
    return daemon->serve;
}

static void stop(struct private_daemon *daemon) {
    double deadline = clock_seconds() + STOP_SECONDS;
    kill(daemon->pid, SIGTERM);
    while (is_running(daemon, WNOHANG) && clock_seconds() < deadline && interrupt_count() < 2)
        clock_sleep(0.002);
    if (daemon->pid)
        kill(daemon->pid, SIGKILL);
    is_running(daemon, 0);
}

void private_daemon_destroy(struct private_daemon *daemon) {
    if (!daemon)
        return;
    if (daemon->pid)
        stop(daemon);
    if (daemon->wait_status && !interrupt_count())
        show_log(daemon);
    if (daemon->log)
        fclose(daemon->log);
    if (daemon->notices >= 0)
        close(daemon->notices);
    temporary_path_destroy(daemon->temporary);
    free(daemon);
}
