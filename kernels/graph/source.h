/* Builds OpenCL source in a stream, from definitions and from the embedded .cl files. Any thread
 * may call. */
#pragma once

#include <stdio.h>

#include "proto/base/base.h"

/* A part of a file under kernels/, from its line `== section ==` to the next such line. With no
 * section, the whole file. */
struct snippet {
    const char *file, *section;
};

const char *source_file(const char *name);
void source_include(FILE *out, struct snippet snippet);

/* Defines a macro, in place of any earlier one of that name. */
void source_define(FILE *out, const char *name, const char *format, ...) PRINTF(3);
void source_number(FILE *out, const char *name, int value);
