/* The facts about a device that decide how kernels are written and launched. */
#pragma once

#include "proto/base/base.h"

struct target {
    bool cpu; /* a CPU whose runtime is known to run the code for CPUs correctly */
    int units;
    size_t group_size, local_bytes;
    bool other_cpu; /* any other CPU: it is driven like a GPU, but by the direct schedule alone */
};

/* Work-groups across and down. */
struct group_count {
    size_t x, y;
};
