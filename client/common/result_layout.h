/* Describes a library's result in the types of proto/. Any thread may call. */
#pragma once

#include <rimlight.h>

#include "proto/files/table_record.h"

/* The result must be an image. */
struct geometry result_geometry(const rim_result *result);

/* If the result is a table, describes it and returns true. `table` points into the result. */
bool result_table(const rim_result *result, struct table_record *table);

/* Returns the factor by which the measuring stage's option `pixel` has multiplied the table's
 * positions, or 1 if they are in pixels. */
double result_pixel_size(const rim_result *result);
