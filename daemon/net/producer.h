/* A client in its role as a producer: it is given credit for frames, and an ack for each frame. */
#pragma once

#include "daemon/net/client.h"

void producer_init(struct client *client);

/* Answers `hello`. With `has_other_producer` the answer warns that another client sends the same
 * stream. */
void producer_hello(struct client *client, const struct message *message, bool has_other_producer);

/* Sends a delayed `welcome` when its time has come. Call it every CLIENT_TICK_MS. */
void producer_tick(struct client *client);
