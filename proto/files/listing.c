#include "proto/files/listing.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/files/filetype.h"
#include "proto/files/reader.h"

/* Steps over the digits at `*text`, and returns how many follow the leading zeros. */
static size_t skip_number(const char **text) {
    *text += strspn(*text, "0");
    size_t digits = strspn(*text, "0123456789");
    *text += digits;
    return digits;
}

/* Compares numbers by value, and uses letter case only to break ties. strverscmp cannot be used,
 * because it reads 010 as a fraction and puts it before 9. */
static int natural_compare(const char *a, const char *b) {
    int tie = strcmp(a, b), order = 0;
    while (!order && (*a || *b)) {
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            size_t digits = skip_number(&a), others = skip_number(&b);
            order = digits == others ? memcmp(a - digits, b - digits, digits)
                                     : (digits < others ? -1 : 1);
        } else {
            order = tolower((unsigned char)*a++) - tolower((unsigned char)*b++);
        }
    }
    return order ? order : tie;
}

static int compare_entries(const struct dirent **a, const struct dirent **b) {
    return natural_compare((*a)->d_name, (*b)->d_name);
}

/* Puts scan.h5 before scan-0002.h5. */
static int compare_stems(const void *a, const void *b) {
    char stems[2][NAME_MAX + 1];
    for (int i = 0; i < 2; i++) {
        const char *name = (*(const struct dirent *const *)(i ? b : a))->d_name,
                   *dot = strrchr(name, '.');
        snprintf(stems[i], sizeof stems[i], "%.*s", dot ? (int)(dot - name) : NAME_MAX, name);
    }
    return natural_compare(stems[0], stems[1]);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void append(struct listing *listing, const char *path) {
    struct stat status;
    listing->bytes += stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
    listing->paths = must(reallocarray(listing->paths, listing->count + 1, sizeof(char *)));
    listing->paths[listing->count++] = must(strdup(path));
}

/* Whether this is NAME_data_000001.h5 or the like, whose images NAME_master.h5 gives. */
static bool has_master_file(const char *path) {
    static const char ending[] = "_data_000001.h5";
    int stem = (int)strlen(path) - (int)strlen(ending);
    if (stem < 0 || strncmp(path + stem, ending, strlen("_data_")) != 0)
        return false;
    char *master = text_format("%.*s_master.h5", stem, path);
    bool exists = access(master, F_OK) == 0;
    free(master);
    return exists;
}

/* Adds the files that have the wanted evidence, and counts the others. Changes nothing if there is
 * no such file. */
static bool add_files(struct listing *listing, const char *folder, struct dirent **entries,
                      int count, enum image_evidence wanted) {
    size_t before = listing->count, ignored = listing->ignored;
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 1];
        snprintf(path, sizeof path, "%s%s%s", folder, slash, entries[i]->d_name);
        if (is_folder(path) || has_master_file(path))
            continue;
        if (reader_find_evidence(path) == wanted)
            append(listing, path);
        else if (!ignored++)
            memccpy(listing->first_ignored, basename(path), '\0', NAME_MAX);
    }
    listing->ignored = listing->count > before ? ignored : listing->ignored;
    return listing->count > before;
}

static bool add_folder(struct listing *listing, const char *folder, struct error *error) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, compare_entries);
    if (count < 0)
        return FAIL(error, "%s: cannot list it: %s; check its permissions", folder,
                    strerror(errno));
    bool found = add_files(listing, folder, entries, count, MAY_BE_IMAGE);
    if (!found && count) {
        qsort((void *)entries, (size_t)count, sizeof(struct dirent *), compare_stems);
        found = add_files(listing, folder, entries, count, MAY_HOLD_IMAGES);
    }
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return found ||
           FAIL(error, "%s: it holds no image; name a folder of " READABLE_TYPES " files", folder);
}

bool listing_add(struct listing *listing, const char *path, struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(error, "%s: %s; check its name and permissions", path, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return add_folder(listing, path, error);
    append(listing, path);
    return true;
}

void listing_clear(struct listing *listing) {
    for (size_t i = 0; i < listing->count; i++)
        free(listing->paths[i]);
    free(listing->paths);
    *listing = (struct listing){0};
}
