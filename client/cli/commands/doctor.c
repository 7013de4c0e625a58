/* rimlight doctor looks for common faults of an installation, and says how to fix them. */
#include <glob.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/common/json_lookup.h"
#include "client/common/program.h"
#include "client/common/remote.h"
#include "client/common/terminal.h"
#include "proto/base/file.h"

/* For each driver: its device files, a part of its ICD file's name, and the package with that
 * file. */
static const struct driver {
    const char *vendor, *files, *icd, *package;
} drivers[] = {
    {"NVIDIA", "/dev/nvidia[0-9]*", "nvidia", "nvidia-opencl-icd"},
    {"AMD", "/dev/kfd", "amd", "ROCm's OpenCL runtime"},
};

struct diagnosis {
    int faults;
    bool has_gpu;
};

#define REPORT_OK(...) print_line("ok      " __VA_ARGS__)
#define REPORT_FAULT(diagnosis, ...) ((diagnosis)->faults++, print_line("FAULT   " __VA_ARGS__))

static bool any_file(const char *pattern) {
    glob_t found;
    bool any = glob(pattern, 0, NULL, &found) == 0;
    globfree(&found);
    return any;
}

static bool check_may_open(struct diagnosis *diagnosis, const char *path) {
    struct stat facts;
    if (access(path, R_OK | W_OK) == 0 || stat(path, &facts) != 0)
        return true;
    const struct group *group = getgrgid(facts.st_gid);
    REPORT_FAULT(
        diagnosis,
        "you may not open %s; join its group with `sudo adduser $USER %s`, and log in again", path,
        group ? group->gr_name : "GROUP");
    return false;
}

static void check_files(struct diagnosis *diagnosis, const char *pattern) {
    glob_t found;
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && check_may_open(diagnosis, found.gl_pathv[i]);)
            i++;
    globfree(&found);
}

static void check_driver(struct diagnosis *diagnosis, const struct driver *driver) {
    if (!any_file(driver->files))
        return;
    diagnosis->has_gpu = true;
    const char *folder =
        getenv("OCL_ICD_VENDORS") ? getenv("OCL_ICD_VENDORS") : "/etc/OpenCL/vendors";
    char *icd = text_format("%s/*%s*.icd", folder, driver->icd);
    if (any_file(icd))
        REPORT_OK("%s's driver is loaded, and has its ICD file", driver->vendor);
    else
        REPORT_FAULT(
            diagnosis,
            "%s's driver is loaded, but %s has no ICD file for it, so OpenCL cannot see the GPU; "
            "install %s",
            driver->vendor, folder, driver->package);
    free(icd);
    check_files(diagnosis, driver->files);
}

static void check_devices(struct diagnosis *diagnosis) {
    struct error error;
    char *list = program_output((const char *[]){"rimlightd", "--list-devices", NULL}, &error);
    if (!list) {
        REPORT_FAULT(diagnosis, "%s", error.text);
        return;
    }
    bool any_works = strstr(list, "(the default"), lists_gpu = strstr(list, "  gpu  ");
    bool uses_gpu = false;
    for (char *rest = NULL, *line = strtok_r(list, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        uses_gpu |= strstr(line, "  gpu  ") && strstr(line, "(the default");
        if (strstr(line, "passes the self-test"))
            REPORT_OK("device %s", line);
        else if (strstr(line, "fails the self-test"))
            print_line("unused  device %s", line);
    }
    diagnosis->has_gpu |= lists_gpu;
    if (!any_works)
        REPORT_FAULT(diagnosis,
                     "no device passes the self-test, so the daemon cannot start; update the "
                     "driver, or install pocl-opencl-icd to run on the CPU");
    else if (diagnosis->has_gpu && !uses_gpu)
        REPORT_FAULT(
            diagnosis,
            "this machine has a GPU, but %s, so the CPU would do the work; check the driver",
            lists_gpu ? "it fails the self-test" : "OpenCL lists no GPU for your user");
    free(list);
}

static void check_cache(struct diagnosis *diagnosis, const char *whose, const char *folder,
                        bool writable) {
    if (writable)
        REPORT_OK("%s cache %s can be written", whose, folder);
    else
        REPORT_FAULT(
            diagnosis,
            "%s cache %s cannot be written, so every start compiles again, and PoCL may find no "
            "device; correct its owner, or set XDG_CACHE_HOME",
            whose, folder);
}

static void check_daemon(struct diagnosis *diagnosis, const struct arguments *arguments) {
    json_object *status = NULL;
    struct error error;
    if (remote_status(arguments->at, arguments->timeout_ms, &status, &error)) {
        REPORT_FAULT(diagnosis, "%s (`systemctl status rimlight` shows the state of the service)",
                     error.text);
        return;
    }
    REPORT_OK("the daemon answers, and runs on %s", text_at(status, "/device/name"));
    check_cache(diagnosis, "the daemon's", text_at(status, "/cache/folder"),
                count_at(status, "/cache/writable"));
    const char *local = text_at(status, "/endpoints/local");
    bool is_here = access(local, F_OK) == 0;
    if (is_here && check_may_open(diagnosis, local))
        REPORT_OK("you may share memory with the daemon, and change its settings");
    if (is_here && diagnosis->has_gpu && strcmp(text_at(status, "/device/kind"), "gpu") != 0)
        REPORT_FAULT(diagnosis,
                     "the daemon uses the CPU though this machine has a GPU, because %s; check its "
                     "`device` setting and its groups, and restart it",
                     text_at(status, "/device/reason"));
    json_object_put(status);
}

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    struct diagnosis diagnosis = {0};
    for (size_t i = 0; i < COUNT(drivers); i++)
        check_driver(&diagnosis, &drivers[i]);
    check_files(&diagnosis, "/dev/dri/renderD*");
    char *cache = cache_folder();
    check_cache(&diagnosis, "your", cache ? cache : "(there is no HOME)",
                cache && folder_is_writable(cache));
    free(cache);
    check_devices(&diagnosis);
    check_daemon(&diagnosis, arguments);
    if (diagnosis.faults)
        error_set(error, "found %s", counted((uint64_t)diagnosis.faults, "fault").text);
    return diagnosis.faults ? STATUS_FAILED : STATUS_OK;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "look for common faults of an installation",
    .operands = "",
    .details = "Checks the drivers, your groups, the caches, the results of each device and the\n"
               "daemon, and says how to fix each fault.",
    .options = (const struct option_use[]){{OPTION_AT}, {OPTION_TIMEOUT}, {0}},
    .run = run,
};
