/* Numbers as people type and read them. Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* Parses a finite decimal number from `low` to `high`. */
bool number_parse(const char *text, double low, double high, double *value, struct error *error);

/* Parses a whole number from `low` to `high`. */
bool integer_parse(const char *text, int64_t low, int64_t high, int64_t *value,
                   struct error *error);

/* Bytes: "4096", "512M", "1.5 GiB". K, M, G and T are powers of 1024, however they are spelled. */
bool size_parse(const char *text, size_t *bytes, struct error *error);

/* Seconds: "10", "250ms", "1.5s", "5min", "8h", "2d". */
bool duration_parse(const char *text, double *seconds, struct error *error);

/* Returned by value, for use as an argument: printf("%s", grouped(n).text). */
struct numeral {
    char text[32];
};

/* "4,593,920" */
struct numeral grouped(uint64_t value);

/* "256 MiB" */
struct numeral size_text(uint64_t bytes);
