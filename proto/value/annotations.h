/* What a chain reports about a result, in addition to its geometry. */
#pragma once

#include "proto/base/base.h"

struct annotations {
    int binning; /* 0 unless the chain crops or bins */
    union {      /* the first pixel's position in the original frame */
        struct {
            int origin_y, origin_x;
        };
        int origin[2];
    };
    int packed_width; /* 0 unless the pixels are bits */
    bool has_thresholds;
    double thresholds[2]; /* canny's low and high thresholds */
};
