/* Memory that holds one frame or result. Any thread may read the data; only the loop's thread may
 * release it. */
#pragma once

struct slot;

void *slot_data(const struct slot *slot);
void slot_release(struct slot *slot);
