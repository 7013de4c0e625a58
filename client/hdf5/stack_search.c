#include "client/hdf5/stack_search.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/hdf5/topic_group.h"

/* The datasets of numbers that have the most axes, counting three or more as three. */
struct stack_candidates {
    int rank;
    size_t count;
    char *first, names[512];
};

static void consider(hid_t dataset, const char *name, struct stack_candidates *found) {
    hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    int rank = H5Sget_simple_extent_ndims(space);
    rank = H5Tget_class(type) > H5T_FLOAT ? 0 : rank > 3 ? 3 : rank;
    hdf5_close(type);
    hdf5_close(space);
    if (rank > found->rank) {
        free(found->first);
        *found = (struct stack_candidates){rank};
    }
    if (rank < found->rank)
        return;
    size_t used = strlen(found->names);
    snprintf(found->names + used, sizeof found->names - used, "%s/%s", used ? ", " : "", name);
    found->first = found->count++ ? found->first : text_format("/%s", name);
}

static herr_t visit_object(hid_t file, const char *name, const H5O_info_t *info, void *found) {
    hid_t dataset = info->type == H5O_TYPE_DATASET ? H5Dopen2(file, name, H5P_DEFAULT) : 0;
    if (dataset > 0)
        consider(dataset, name, found);
    hdf5_close(dataset);
    return 0;
}

/* A link to a missing file may be the stack, so nothing else is taken in its place. */
static herr_t visit_link(hid_t file, const char *name, const H5L_info_t *link, void *found) {
    if (link->type != H5L_TYPE_EXTERNAL)
        return 0;
    hid_t object = H5I_INVALID_HID;
    H5E_BEGIN_TRY {
        object = H5Oopen(file, name, H5P_DEFAULT);
    }
    H5E_END_TRY;
    if (object < 0)
        hdf5_fail(
            "its link /%.200s leads to a file that cannot be opened; copy that file there, or "
            "name the images with --dataset",
            name);
    else if (H5Iget_type(object) == H5I_DATASET)
        consider(object, name, found);
    hdf5_close(object);
    return 0;
}

static char *search_everywhere(hid_t file, const char *wanted) {
    struct stack_candidates found = {.rank = 2};
    H5Ovisit2(file, H5_INDEX_NAME, H5_ITER_INC, visit_object, &found, H5O_INFO_BASIC);
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &found);
    if (wanted)
        hdf5_fail("it has no images at %.200s; %s%s", wanted,
                  found.count ? "give --dataset one of " : "check the name", found.names);
    else if (!found.count)
        hdf5_fail("it holds no images: no dataset of numbers has two or more axes");
    else if (found.count > 1)
        hdf5_fail("it has %zu datasets that may be images; give --dataset one of %s", found.count,
                  found.names);
    return found.first ? found.first : must(strdup(""));
}

static bool has_member(hid_t file, const char *group, const char *member) {
    char *path = text_format("%s/%s", group, member);
    bool exists = hdf5_has_link(file, path);
    free(path);
    return exists;
}

static bool is_group(hid_t file, const char *path) {
    H5O_info_t info = {.type = H5O_TYPE_UNKNOWN};
    H5E_BEGIN_TRY {
        H5Oget_info_by_name2(file, path, &info, H5O_INFO_BASIC, H5P_DEFAULT);
    }
    H5E_END_TRY;
    return info.type == H5O_TYPE_GROUP;
}

/* Returns NULL if there are no images at `place`. */
static char *look_at(hid_t file, const char *place) {
    if (!hdf5_has_link(file, place))
        return NULL;
    if (!is_group(file, place) || has_member(file, place, "data_000001"))
        return must(strdup(place));
    return has_member(file, place, "data") ? text_format("%s/data", place) : NULL;
}

/* Follows NeXus's attributes `default` to a group, and its attribute `signal` to a dataset. Returns
 * NULL unless that has at least two axes. */
static char *find_default_plot(hid_t file) {
    enum { DEPTH_MAX = 8 };
    char *path = must(strdup("/."));
    int rank = 0;
    for (int depth = 0; depth < DEPTH_MAX && is_group(file, path); depth++) {
        hid_t group = H5Gopen2(file, path, H5P_DEFAULT);
        char *name =
            hdf5_get_attribute(group, H5Aexists(group, "signal") > 0 ? "signal" : "default");
        char *next = text_format("%s/%s", *name == '/' || !depth ? "" : path, name);
        H5E_BEGIN_TRY {
            hid_t dataset = H5Dopen2(file, next, H5P_DEFAULT), space = H5Dget_space(dataset);
            rank = H5Sget_simple_extent_ndims(space);
            hdf5_close(space);
            hdf5_close(dataset);
        }
        H5E_END_TRY;
        hdf5_close(group);
        free(name);
        free(path);
        path = next;
    }
    if (rank >= 2)
        return path;
    free(path);
    return NULL;
}

char *stack_search(hid_t file, const char *wanted) {
    char *found = look_at(file, wanted ? wanted : "/entry/data");
    struct topic topic;
    if (!found && wanted && topic_parse(wanted, strlen(wanted), &topic, &(struct error){""})) {
        char *group = text_format("/entry/%s", group_name(&topic).text);
        found = look_at(file, group);
        free(group);
    }
    found = found || wanted ? found : find_default_plot(file);
    return found ? found : search_everywhere(file, wanted);
}
