#include "client/hdf5/number_datasets.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/hdf5/growing_dataset.h"
#include "proto/base/json.h"

enum { KEY_SIZE = 256, NAME_BYTES_MAX = 56 }; /* NeXus allows 63, and a suffix may follow */

struct number_datasets {
    hid_t group;
    const char *prefix;
    uint64_t length;
    char *json;           /* the text that `values` come from */
    json_object *indices; /* of the datasets, by their keys */
    size_t count, opened; /* of the keys, and of those among them that have a dataset */
    struct growing_dataset datasets[NUMBER_DATASETS_MAX];
    double values[NUMBER_DATASETS_MAX];
};

static size_t add_key(struct number_datasets *numbers, const char *key) {
    json_add_count(numbers->indices, key, numbers->count);
    numbers->values[numbers->count] = NAN;
    return numbers->count++;
}

static herr_t take_over(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    struct number_datasets *numbers = context;
    if (link->type != H5L_TYPE_HARD || strncmp(name, numbers->prefix, strlen(numbers->prefix)) != 0)
        return 0;
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    char *key = hdf5_get_attribute(object, "key");
    hdf5_close(object);
    if (*key && numbers->count < NUMBER_DATASETS_MAX) {
        struct growing_dataset *dataset = &numbers->datasets[add_key(numbers, key)];
        growing_dataset_open(dataset, group, name, H5T_NATIVE_DOUBLE);
        dataset->stored = numbers->length;
    }
    free(key);
    return 0;
}

struct number_datasets *number_datasets_create(hid_t group, const char *prefix, uint64_t length) {
    struct number_datasets *numbers = must(malloc(sizeof *numbers));
    *numbers = (struct number_datasets){group, prefix, length, must(strdup("")),
                                        must(json_object_new_object())};
    H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, take_over, numbers);
    numbers->opened = numbers->count;
    return numbers;
}

void number_datasets_destroy(struct number_datasets *numbers) {
    if (!numbers)
        return;
    for (size_t i = 0; i < numbers->count; i++)
        growing_dataset_close(&numbers->datasets[i]);
    json_object_put(numbers->indices);
    free(numbers->json);
    free(numbers);
}

static void set_number(struct number_datasets *numbers, const char *key, double value) {
    json_object *known = json_object_object_get(numbers->indices, key);
    if (known || numbers->count < NUMBER_DATASETS_MAX)
        numbers->values[known ? json_object_get_uint64(known) : add_key(numbers, key)] = value;
}

/* Appends a step to the key as a JSON pointer does, so that different places never share a key.
 * Returns the new length, or 0 if it does not fit. */
static size_t extend_key(char key[KEY_SIZE], size_t length, const char *step) {
    if (length + 2 * strlen(step) + 2 > KEY_SIZE)
        return 0;
    key[length++] = '/';
    for (; *step; step++) {
        bool is_special = *step == '/' || *step == '~';
        key[length++] = (char)(is_special ? '~' : *step);
        if (is_special)
            key[length++] = *step == '/' ? '1' : '0';
    }
    key[length] = '\0';
    return length;
}

/* NOLINTNEXTLINE(misc-no-recursion): the size of the key limits the depth */
static void find_numbers(struct number_datasets *numbers, json_object *value, char key[KEY_SIZE],
                         size_t length) {
    json_type type = length ? json_object_get_type(value) : json_type_null;
    if (type == json_type_int || type == json_type_double || type == json_type_boolean) {
        set_number(numbers, key, json_object_get_double(value));
    } else if (type == json_type_object) {
        json_object_object_foreach(value, name, member) {
            find_numbers(numbers, member, key, extend_key(key, length, name));
        }
    } else if (type == json_type_array && json_object_array_length(value) <= NUMBER_LIST_MAX) {
        for (size_t i = 0; i < json_object_array_length(value); i++) {
            char step[24];
            snprintf(step, sizeof step, "%zu", i);
            find_numbers(numbers, json_object_array_get_idx(value, i), key,
                         extend_key(key, length, step));
        }
    }
}

static void read_values(struct number_datasets *numbers, const char *json) {
    free(numbers->json);
    numbers->json = must(strdup(json));
    for (size_t i = 0; i < numbers->count; i++)
        numbers->values[i] = NAN;
    json_object *value = NULL;
    char key[KEY_SIZE];
    if (json_parse(json, strlen(json), numbers->prefix, &value, &(struct error){""}))
        find_numbers(numbers, value, key, snprintf(key, sizeof key, "%s", numbers->prefix));
    json_object_put(value);
}

bool number_datasets_read(struct number_datasets *numbers, const char *json) {
    if (strcmp(json ? json : "", numbers->json) != 0)
        read_values(numbers, json ? json : "");
    return numbers->count == numbers->opened;
}

static void define_dataset(hid_t group, const char *key, hsize_t length) {
    char name[NAME_BYTES_MAX + 8] = "";
    size_t end = strnlen(key, NAME_BYTES_MAX);
    for (size_t i = 0; i < end; i++)
        name[i] = (char)(isalnum((unsigned char)key[i]) ? key[i] : '_');
    for (int suffix = 2; hdf5_has_link(group, name); suffix++)
        snprintf(name + end, sizeof name - end, "_%d", suffix);
    hid_t dataset = growing_dataset_define(group, NULL, H5T_NATIVE_DOUBLE);
    hdf5_set_attribute(dataset, "key", key);
    H5Dset_extent(dataset, &length);
    hdf5_link(dataset, group, name);
    hdf5_close(dataset);
}

void number_datasets_define(struct number_datasets *numbers) {
    json_object_object_foreach(numbers->indices, key, index) {
        if (json_object_get_uint64(index) >= numbers->opened)
            define_dataset(numbers->group, key, numbers->length);
    }
}

size_t number_datasets_add(struct number_datasets *numbers) {
    for (size_t i = 0; i < numbers->opened; i++)
        growing_dataset_add(&numbers->datasets[i], &numbers->values[i], 1);
    return numbers->opened * sizeof(double);
}

void number_datasets_write(struct number_datasets *numbers) {
    for (size_t i = 0; i < numbers->opened; i++)
        growing_dataset_write(&numbers->datasets[i]);
}
