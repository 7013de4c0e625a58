/* One frame's table, with the facts about that frame that a file stores beside each row. */
#pragma once

#include "proto/value/table.h"

/* It does not own its pointers. */
struct table_record {
    const char *file; /* the file that the frame came from, or NULL for no such column */
    uint64_t frame, time_ns, revision;
    struct geometry geometry;
    struct annotations annotations;
    const void *cells;
};
