/* The topics that someone is watching. Each has a thread, which subscribes, takes a shot whenever
 * one is awaited, and ends once nobody asks. Any thread may call. */
#pragma once

#include "client/web/snapshot.h"

struct watches;

/* Keeps the pointer. */
struct watches *watches_create(const char *at);

/* Once no call is under way. Takes NULL. */
void watches_destroy(struct watches *watches);

/* The topic's newest shot, which the caller leaves. While that is none or the one numbered `seen`,
 * it waits for a second, and then gives NULL. */
bool watches_look(struct watches *watches, const struct topic *topic, uint64_t seen,
                  struct snapshot **snapshot, struct error *error);

/* Keeps a shot for a page that has paused, in place of the oldest that is kept. */
void watches_keep(struct watches *watches, struct snapshot *snapshot);

/* A shot that is kept or is the newest of its topic, which the caller leaves, or NULL. */
struct snapshot *watches_recall(struct watches *watches, uint64_t number);
