#include "daemon/net/byte_account.h"

#include <stdlib.h>

struct byte_account *byte_account_create(void) {
    struct byte_account *account = must(malloc(sizeof *account));
    *account = (struct byte_account){.references = 1};
    return account;
}

void byte_account_unref(struct byte_account *account) {
    if (!--account->references)
        free(account);
}
