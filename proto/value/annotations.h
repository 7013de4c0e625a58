/* What a chain reports about a result, in addition to its geometry. */
#pragma once

#include "proto/base/base.h"

enum { COLUMNS_TEXT_SIZE = 256, UNIT_TEXT_SIZE = 16 };

/* It holds no pointers, so it can be copied by value. */
struct annotations {
    int binning; /* 0 unless the chain crops or bins, and changes the geometry in no other way */
    union {      /* the first pixel's position in the original frame */
        struct {
            int origin_y, origin_x;
        };
        int origin[2];
    };
    bool has_mapping;
    double mapping[6]; /* a 2x3 matrix, from (column, row, 1) to x and y in the original frame */
    int packed_width;  /* 0 unless the pixels are bits */
    bool has_thresholds;
    double thresholds[2]; /* canny's low and high thresholds */
    bool has_level;
    double level; /* the threshold that was used; it is not sent unless it is finite */

    /* After a stage that remembers earlier frames: how many frames the result rests on, which is 0
     * otherwise, and the number of the first. */
    uint64_t frames, first_frame;

    /* These are for tables (see table.h). */
    char columns[COLUMNS_TEXT_SIZE]; /* names separated by single spaces; empty for an image */
    char unit[UNIT_TEXT_SIZE];       /* of positions and lengths, or empty */
    uint64_t truncated; /* the number of rows without the stage's limit; 0 if none were left out */
};
