#include "client/hdf5/stack_open.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/hdf5/filters.h"

enum { VIRTUAL_DEPTH_MAX = 4 };

/* Where libhdf5 looks for a file that another one names. The caller frees the path. */
static char *locate(const char *referrer, const char *name) {
    if (*name == '/' && access(name, F_OK) == 0)
        return must(strdup(name));
    return text_format("%.*s%s", (int)(basename(referrer) - referrer), referrer,
                       *name == '/' ? basename(name) : name);
}

static void check_exists(const char *path) {
    if (access(path, R_OK) != 0)
        hdf5_fail("some of its images are in %s, which cannot be opened; copy that file there",
                  path);
}

static void check_link(hid_t file, const char *path, const char *dataset) {
    H5L_info_t link = {0};
    H5Lget_info(file, dataset, &link, H5P_DEFAULT);
    if (link.type != H5L_TYPE_EXTERNAL)
        return;
    char *value = must(calloc(link.u.val_size + 1, 1));
    const char *name = "", *object = NULL;
    H5Lget_val(file, dataset, value, link.u.val_size, H5P_DEFAULT);
    H5Lunpack_elink_val(value, link.u.val_size, NULL, &name, &object);
    char *target = locate(path, name);
    check_exists(target);
    free(target);
    free(value);
}

/* libhdf5 would silently give zeros for a virtual dataset's missing files. A name with % is a
 * pattern, whose files end where the dataset does. */
/* NOLINTNEXTLINE(misc-no-recursion): `depth` limits it */
static hid_t open_checked(hid_t file, const char *path, const char *name, int depth) {
    check_link(file, path, name);
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT), creation = H5Dget_create_plist(dataset);
    hid_t type = H5Dget_type(dataset);
    filters_check(creation, H5Tget_size(type));
    hdf5_close(type);
    size_t sources = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &sources);
    if (sources && depth == VIRTUAL_DEPTH_MAX)
        hdf5_fail("its virtual datasets are nested more than %d deep", VIRTUAL_DEPTH_MAX);
    for (size_t i = 0; i < sources && !hdf5_has_failed(); i++) {
        char source[PATH_MAX] = "", member[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, source, sizeof source - 1);
        H5Pget_virtual_dsetname(creation, i, member, sizeof member - 1);
        if (strchr(source, '%') || strchr(member, '%'))
            continue;
        char *target = strcmp(source, ".") ? locate(path, source) : must(strdup(path));
        check_exists(target);
        hid_t other = hdf5_open_to_read(target);
        if (!hdf5_has_link(other, member))
            hdf5_fail("some of its images should be at %.200s in %s, which has no such dataset",
                      member, target);
        hdf5_close(open_checked(other, target, member, depth + 1));
        hdf5_close(other);
        free(target);
    }
    hdf5_close(creation);
    return dataset;
}

hid_t stack_open(hid_t file, const char *path, const char *dataset) {
    return open_checked(file, path, dataset, 0);
}
