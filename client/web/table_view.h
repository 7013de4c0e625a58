/* Describes a table for the page. Any thread may call. */
#pragma once

#include "client/web/binary_reply.h"
#include "client/web/view.h"

/* Adds the lists "columns" and "units". */
void table_view_add_columns(const char *columns, const char *unit, json_object *object);

/* Adds the first rows as "cells". If the table has positions, it adds those inside the view as
 * "marks": whole rows, evenly chosen if there are very many. */
void table_view_add(const struct view *view, const struct result_copy *table, json_object *object,
                    struct binary_reply *reply);
