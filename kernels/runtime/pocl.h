/* What depends on how PoCL compiles for a CPU. It makes a kernel's machine code at the first
 * launch, under a lock that every launch takes. It runs that code from files in a cache of its own,
 * and aborts the process if it cannot write them. Any thread may call. */
#pragma once

#include "proto/base/base.h"

/* Whether PoCL makes separate code for each work-group size, which it does by default. */
bool pocl_specializes(void);

/* Fails, naming the cause, if PoCL's cache could not take the files of another kernel. */
bool pocl_check_cache(struct error *error);

/* Fails if this process has used three quarters of the memory mappings that Linux allows. PoCL 3.1
 * never unmaps a kernel that it has launched, and aborts when it cannot map another. */
bool pocl_check_mappings(struct error *error);
