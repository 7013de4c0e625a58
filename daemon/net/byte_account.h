/* Counts the bytes of a group of results, such as those of one stream. */
#pragma once

#include "proto/base/base.h"

/* The owner and each result hold a reference, because results can outlive the owner. */
struct byte_account {
    size_t bytes, references;
};

struct byte_account *byte_account_create(void);

/* Drops one reference. Dropping the last one frees the account. */
void byte_account_unref(struct byte_account *account);
