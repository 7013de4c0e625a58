/* Text files that are built into a program, by CMake's embed_files. Any thread may call. */
#pragma once

#include <string.h>

struct embedded_file {
    const char *name, *text;
};

/* The file's text, or NULL if there is no such file. The table's last entry has no name. */
static inline const char *embedded_find(const struct embedded_file *table, const char *name) {
    while (table->name && strcmp(table->name, name) != 0)
        table++;
    return table->text;
}
