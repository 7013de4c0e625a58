/* Numbers by which the page refers to things that the server keeps. Any thread may call. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#define PAGE_NUMBER_MAX (INT64_C(1) << 53) /* a browser's numbers are exact up to here */

/* It is not 0, and is unique even across restarts. */
static inline uint64_t random_page_number(void) {
    return (uint64_t)arc4random() << 20 | arc4random() >> 12 | 1;
}
