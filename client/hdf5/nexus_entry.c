#include "client/hdf5/nexus_entry.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int compare_topics(const void *a, const void *b) {
    return strcmp(topic_text(a).text, topic_text(b).text);
}

/* The topics in alphabetical order, separated by spaces. The caller frees the text. */
static char *list_topics(const struct nexus_settings *settings) {
    struct nexus_settings sorted = *settings;
    qsort(sorted.topics, sorted.topic_count, sizeof *sorted.topics, compare_topics);
    char *text = must(calloc(RECORDING_TOPICS_MAX, sizeof(struct topic_text))), *end = text;
    for (size_t i = 0; i < sorted.topic_count; i++)
        end += sprintf(end, "%s%s/%s", i ? " " : "", sorted.topics[i].stream.text,
                       sorted.topics[i].output.text);
    return text;
}

hid_t nexus_entry_create(hid_t file, const struct nexus_settings *settings) {
    char now[32], *topics = list_topics(settings);
    strftime(now, sizeof now, "%FT%T+00:00", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    hdf5_set_attribute(file, "creator", "rimlight");
    hdf5_set_attribute(file, "creator_version", RIMLIGHT_VERSION);
    hdf5_set_attribute(file, "file_time", now);
    hdf5_set_attribute(file, "default", "entry");
    hid_t entry = hdf5_create_group(file, "entry", "NXentry");
    hdf5_set_attribute(entry, FORMAT_ATTRIBUTE, FORMAT_VERSION);
    hdf5_set_attribute(entry, "topics", topics);
    hdf5_set_attribute(entry, "compression", compression_names[settings->compression]);
    hdf5_create_text(entry, "program_name", "rimlight");
    hdf5_create_text(entry, "start_time", now);
    point_list_define(entry, settings->topics, settings->topic_count);
    free(topics);
    return entry;
}

/* Links */

static const char DETECTOR_DATA[] = "/entry/instrument/detector/data";

static void define_link_groups(hid_t entry) {
    hid_t data = hdf5_create_group(entry, NULL, "NXdata");
    hid_t instrument = hdf5_create_group(entry, NULL, "NXinstrument");
    hdf5_set_attribute(data, "signal", "data");
    hdf5_close(hdf5_create_group(instrument, "detector", "NXdetector"));
    hdf5_link(instrument, entry, "instrument");
    hdf5_link(data, entry, "data");
    hdf5_close(instrument);
    hdf5_close(data);
}

/* NeXus marks a linked dataset with the attribute `target`. A later topic is linked only until an
 * earlier one has its first image. */
static void link_images(hid_t entry, const char *path) {
    static const char *const links[] = {DETECTOR_DATA, "data/data"};
    if (H5Aexists_by_name(entry, path, "target", H5P_DEFAULT) != 0)
        return;
    if (!hdf5_has_link(entry, "data"))
        define_link_groups(entry);
    if (hdf5_has_link(entry, DETECTOR_DATA))
        H5Adelete_by_name(entry, DETECTOR_DATA, "target", H5P_DEFAULT);
    hid_t images = H5Dopen2(entry, path, H5P_DEFAULT);
    hdf5_set_attribute(images, "target", DETECTOR_DATA);
    for (size_t i = 0; i < COUNT(links); i++) {
        if (hdf5_has_link(entry, links[i]))
            H5Ldelete(entry, links[i], H5P_DEFAULT);
        hdf5_link(images, entry, links[i]);
    }
    hdf5_close(images);
}

void nexus_entry_link(hid_t entry, const struct nexus_settings *settings) {
    bool has_images = false;
    for (size_t i = 0; i < settings->topic_count && !has_images; i++) {
        struct topic_text group = group_name(&settings->topics[i]);
        if (hdf5_has_link(entry, group.text) && H5Aexists(entry, "default") == 0)
            hdf5_set_attribute(entry, "default", group.text);
        char *path = text_format("%s/data", group.text);
        if ((has_images = hdf5_has_link(entry, path)))
            link_images(entry, path);
        free(path);
    }
}

/* Appending */

static bool check_settings(hid_t entry, struct nexus_settings *settings, struct error *error) {
    char *format = hdf5_get_attribute(entry, FORMAT_ATTRIBUTE), *wanted = list_topics(settings);
    char *topics = hdf5_get_attribute(entry, "topics");
    char *compression = hdf5_get_attribute(entry, "compression");
    for (int i = 0; !settings->compression && compression_names[i]; i++)
        settings->compression = strcmp(compression, compression_names[i]) == 0 ? i : 0;
    bool ok = false;
    if (!*format)
        error_set(error, "it is not a recording of rimlight; choose another name");
    else if (strcmp(format, FORMAT_VERSION) != 0)
        error_set(error, "it is a recording of a later format; upgrade rimlight");
    else if (strcmp(topics, wanted) != 0)
        error_set(error, "its topics are %s, not %s; name those, or another file", topics, wanted);
    else if (strcmp(compression, compression_names[settings->compression]) != 0)
        error_set(error,
                  "its compression is %s, not %s; leave out the compression, or name another file",
                  compression, compression_names[settings->compression]);
    else
        ok = true;
    free(compression);
    free(topics);
    free(wanted);
    free(format);
    return ok;
}

static void read_layouts(hid_t entry, const struct nexus_settings *settings,
                         struct layout_text *layouts) {
    for (size_t i = 0; i < settings->topic_count; i++) {
        struct topic_text name = group_name(&settings->topics[i]);
        if (!hdf5_has_link(entry, name.text))
            continue;
        hid_t group = H5Gopen2(entry, name.text, H5P_DEFAULT);
        char *layout = hdf5_get_attribute(group, "layout");
        snprintf(layouts[i].text, sizeof layouts[i].text, "%s", *layout ? layout : "other data");
        free(layout);
        hdf5_close(group);
    }
}

static bool explain_unreadable(struct error *error) {
    if (hdf5_is_open_elsewhere())
        return FAIL(error, OPEN_ELSEWHERE);
    return FAIL(error, "it is not an HDF5 file, or is damaged (%s); choose another name",
                error->text);
}

bool nexus_entry_inspect(const char *path, struct nexus_settings *settings,
                         struct layout_text *layouts, struct error *error) {
    hdf5_begin();
    hid_t access = hdf5_file_access(), file = H5Fopen(path, H5F_ACC_RDONLY, access);
    hid_t entry = H5Oopen(file, hdf5_has_link(file, "entry") ? "entry" : "/", H5P_DEFAULT);
    bool ok = hdf5_has_failed() || check_settings(entry, settings, error);
    read_layouts(entry, settings, layouts);
    hdf5_close(entry);
    hdf5_close(file);
    hdf5_close(access);
    return ok && (hdf5_check(error) || explain_unreadable(error));
}
