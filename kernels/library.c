#include "kernels/library.h"

/* Each is defined in stages/NAME.c. */
#define EACH_STAGE(f)                                                                              \
    f(copy) f(gray) f(debayer) f(flatfield) f(despeckle) f(median) f(gaussian) f(convolve)         \
        f(sobel) f(canny) f(threshold) f(crop) f(bin) f(convert) f(pack)

#define DECLARE(name) extern const struct stage stage_##name;
#define ENTRY(name) &stage_##name,

EACH_STAGE(DECLARE)

static const struct stage *const built_in[] = {EACH_STAGE(ENTRY)};

const struct stage *library_stage(const struct library *library, size_t index) {
    if (index < COUNT(built_in))
        return built_in[index];
    index -= COUNT(built_in);
    return index < library->count ? library->stages[index] : NULL;
}
