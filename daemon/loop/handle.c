#include "daemon/loop/handle.h"

#include <stdlib.h>
#include <uv.h>

static void free_data(uv_handle_t *handle) {
    free(handle->data);
}

void handle_close_and_free_data(void *handle) {
    uv_close(handle, free_data);
}
