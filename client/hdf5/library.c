#include "client/hdf5/library.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static struct error failure; /* empty while there is none */
static bool closes = true;

void hdf5_fail(const char *format, ...) {
    if (hdf5_has_failed())
        return;
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);
    error_set(&failure, "%s", cause.text);
}

/* The innermost entry has the cause. For a failed system call it lists many internal values, of
 * which only the system's message is kept. */
static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *unused) {
    (void)depth, (void)unused;
    static const char key[] = "error message = '";
    const char *message = strstr(entry->desc, key);
    if (message)
        hdf5_fail("%.*s", (int)strcspn(message + strlen(key), "'"), message + strlen(key));
    else
        hdf5_fail("%s", entry->desc);
    return H5_ITER_STOP;
}

static herr_t on_failure(hid_t stack, void *unused) {
    H5Ewalk2(stack, H5E_WALK_UPWARD, keep_innermost, unused);
    hdf5_fail("libhdf5 gave no reason");
    return 0;
}

void hdf5_begin(void) {
    H5dont_atexit(); /* a file whose write has failed must stay as it was last flushed */
    H5Eset_auto2(H5E_DEFAULT, on_failure, NULL); /* this holds for one thread */
    *failure.text = '\0';
}

bool hdf5_has_failed(void) {
    return *failure.text;
}

bool hdf5_check(struct error *error) {
    return !hdf5_has_failed() || FAIL(error, "%s", failure.text);
}

void hdf5_close(hid_t id) {
    if (id > 0 && closes)
        H5Idec_ref(id);
}

void hdf5_stop_closing(void) {
    closes = false;
}

hid_t hdf5_file_access(void) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    return access;
}

bool hdf5_is_open_elsewhere(void) {
    return strstr(failure.text, "already open for write");
}

hid_t hdf5_open_to_read(const char *path) {
    if (hdf5_has_failed())
        return H5I_INVALID_HID;
    hid_t access = hdf5_file_access(), file = H5Fopen(path, H5F_ACC_RDONLY, access);
    if (file < 0) {
        struct error cause = failure;
        file = H5Fopen(path, H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, access);
        failure = file < 0 ? cause : (struct error){""};
    }
    hdf5_close(access);
    return file;
}

bool hdf5_has_link(hid_t place, const char *path) {
    struct error before = failure;
    bool exists = H5Lexists(place, path, H5P_DEFAULT) > 0;
    failure = before;
    return exists;
}

hid_t hdf5_text_type(size_t bytes) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, MAX(bytes, 1));
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

void hdf5_set_attribute(hid_t object, const char *name, const char *text) {
    hid_t type = hdf5_text_type(strlen(text)), space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(attribute, type, text);
    hdf5_close(attribute);
    hdf5_close(space);
    hdf5_close(type);
}

char *hdf5_get_attribute(hid_t object, const char *name) {
    enum { BYTES_MAX = 4096 };
    char text[BYTES_MAX + 1] = "";
    if (H5Aexists(object, name) <= 0)
        return must(strdup(text));
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    bool is_text = H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1;
    char *variable = NULL;
    if (is_text && H5Tis_variable_str(type) > 0)
        H5Aread(attribute, type, (void *)&variable);
    else if (is_text && H5Tget_size(type) <= BYTES_MAX)
        H5Aread(attribute, type, text);
    if (variable)
        snprintf(text, sizeof text, "%s", variable);
    H5free_memory(variable);
    hdf5_close(space);
    hdf5_close(type);
    hdf5_close(attribute);
    return must(strdup(text));
}

/* The links stay in the group's own header, which has space for about a hundred and fits into one
 * page of memory. Adding a link is then one write, which even `kill -9` cannot cut in two. */
hid_t hdf5_create_group(hid_t parent, const char *name, const char *nexus_class) {
    enum { LINKS = 100, NAME_BYTES = 24 };
    hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_link_phase_change(creation, UINT16_MAX, 0);
    H5Pset_est_link_info(creation, LINKS, NAME_BYTES);
    hid_t group = name ? H5Gcreate2(parent, name, H5P_DEFAULT, creation, H5P_DEFAULT)
                       : H5Gcreate_anon(parent, creation, H5P_DEFAULT);
    hdf5_set_attribute(group, "NX_class", nexus_class);
    hdf5_close(creation);
    return group;
}

void hdf5_link(hid_t object, hid_t group, const char *name) {
    H5Fflush(group, H5F_SCOPE_LOCAL);
    if (!hdf5_has_failed())
        H5Olink(object, group, name, H5P_DEFAULT, H5P_DEFAULT);
}

void hdf5_create_text(hid_t group, const char *name, const char *text) {
    hid_t type = hdf5_text_type(strlen(text)), space = H5Screate(H5S_SCALAR);
    hid_t dataset = H5Dcreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text);
    hdf5_close(dataset);
    hdf5_close(space);
    hdf5_close(type);
}

uint64_t hdf5_length(hid_t dataset) {
    hsize_t sides[H5S_MAX_RANK] = {0};
    hid_t space = H5Dget_space(dataset);
    H5Sget_simple_extent_dims(space, sides, NULL);
    hdf5_close(space);
    return sides[0];
}

void hdf5_read_entries(hid_t dataset, hid_t type, uint64_t first, uint64_t count, void *entries) {
    hsize_t start = first, length = count;
    hid_t in_file = H5Dget_space(dataset), in_memory = H5Screate_simple(1, &length, NULL);
    if (H5Sget_simple_extent_ndims(in_file) != 1)
        hdf5_fail("a list has more than one axis");
    else if (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start, NULL, &length, NULL) >= 0)
        H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, entries);
    hdf5_close(in_memory);
    hdf5_close(in_file);
}
