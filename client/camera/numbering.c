#include "client/camera/numbering.h"

enum { SHORT_ID_MAX = 65535, STEP_AFTER_BREAK = 2 };

/* GigE Vision's 16-bit ids wrap from 65535 to 1, and a camera without ids repeats the same id.
 * After a break of unknown length, one number is skipped so that subscribers see a loss. */
static uint64_t step_to(const struct numbering *numbering, uint64_t id) {
    uint64_t last = numbering->last_id;
    if (numbering->interrupted)
        return STEP_AFTER_BREAK;
    if (id >= last)
        return id == last ? 1 : id - last;
    return last <= SHORT_ID_MAX && id ? id + SHORT_ID_MAX - last : STEP_AFTER_BREAK;
}

uint64_t numbering_next(struct numbering *numbering, uint64_t id) {
    uint64_t step = numbering->begun ? step_to(numbering, id) : 1;
    *numbering = (struct numbering){numbering->begun ? numbering->number + step : id, id,
                                    numbering->skipped + step - 1, true};
    return numbering->number;
}
