#include "daemon/net/exchange.h"

#include <string.h>

struct numeral exchange_next_label(const struct exchange *exchange) {
    return grouped(exchange->requests + 1);
}

void exchange_ask(struct exchange *exchange, bool stopping) {
    exchange->requests++;
    exchange->is_last_try = stopping && exchange->is_open;
    exchange->is_open = true;
}

void exchange_hear(struct exchange *exchange, const void *label, size_t size) {
    struct numeral last = grouped(exchange->requests);
    exchange->replies += exchange->replies < exchange->requests;
    exchange->is_last_try = false;
    if (size == strlen(last.text) && memcmp(label, last.text, size) == 0)
        exchange->is_open = false;
}
