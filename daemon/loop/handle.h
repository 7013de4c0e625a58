/* Ends the life of an object that contains a libuv handle. Only the loop's thread may call. */
#pragma once

/* Closes the handle, which may be of any type. Its `data` is freed when the loop next runs. */
void handle_close_and_free_data(void *handle);
