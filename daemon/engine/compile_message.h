/* The request that the daemon gives to a compile helper, and the helper's answer. Both pass through
 * one file in memory. The two processes run the same program, so structs are written as they are.
 * Any thread may call. */
#pragma once

#include <sys/types.h>

#include "kernels/runtime/kernel_order.h"

#define COMPILE_HELPER_FLAG "--compile-helper"

enum compile_message_type {
    COMPILE_REQUEST,
    COMPILE_ANSWER_BINARIES,
    COMPILE_ANSWER_ERROR,
    COMPILE_ANSWER_NO_DEVICE, /* with an error too */
};

struct compile_message {
    enum compile_message_type type;
    pid_t daemon;
    size_t device_number;
    char device_name[256], driver[256];
    struct error error;
};

/* Replaces the contents of the file by the message and the orders. */
bool compile_message_write(int file, const struct compile_message *message,
                           const struct kernel_orders *orders);

/* Adds the file's orders, or gives their binaries to the orders that have the same sources. False
 * if the file is incomplete. */
bool compile_message_read(int file, struct compile_message *message, struct kernel_orders *orders);
