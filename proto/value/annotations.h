/* What a chain reports about a result, beside its geometry. */
#pragma once

#include "proto/base/base.h"

struct annotations {
    int binning; /* 0 unless the chain crops or bins */
    int origin_y, origin_x;
    int packed_width; /* 0 unless the pixels are bits */
    bool has_thresholds;
    double thresholds[2]; /* the low and the high one of canny */
};
