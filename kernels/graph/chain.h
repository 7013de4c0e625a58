/* Chain text, parsed and checked against the stage descriptors. A chain never changes once it is
 * made, and is reference counted, so any thread may call. */
#pragma once

#include "proto/base/name.h"
#include "proto/value/pixel.h"

#define DEFAULT_CHAIN "gray | median | sobel"

enum { CHAIN_STAGES_MAX = 32, CHAIN_BYTES_MAX = 64 * 1024 };

struct chain;
struct library;
struct graph;
struct json_object;

/* NULL on an error, which points at the word. The chain keeps a reference to the library. */
struct chain *chain_create(const char *text, struct library *library, struct error *error);
struct chain *chain_share(struct chain *chain);
void chain_release(struct chain *chain); /* takes NULL */

/* The chain's text, with regular spacing. It belongs to the chain. */
const char *chain_text(const struct chain *chain);

bool chain_gives_table(const struct chain *chain);

/* The name of its first stage that remembers earlier frames, or NULL. */
const char *chain_stateful_stage(const struct chain *chain);

/* Whether what `old` has gathered from earlier frames is still valid for `fresh`: they differ only
 * in live options, and no region or calibration before a stage with state has changed. */
bool chain_keeps_state(const struct chain *old, const struct chain *fresh);

/* Whether they have the same text, and have loaded the same files. */
bool chain_equal(const struct chain *a, const struct chain *b);

/* Appends an object to the JSON list for each file that the chain has loaded (docs/protocol.md). */
void chain_describe_files(const struct chain *chain, struct json_object *list);

bool chain_names_calibration(const struct chain *chain, const struct name *name);

/* A new chain with the same text and stages, and with the calibrations as they are now, or NULL. */
struct chain *chain_reload_calibrations(const struct chain *chain, struct error *error);

/* An edit is words of the form STAGE.OPTION=VALUE, or STAGE:2.OPTION=VALUE for a stage's second
 * use. It gives a new chain, or NULL. It reads only the calibrations that it names itself. */
bool chain_is_edit(const char *text);
struct chain *chain_edit(const struct chain *chain, const char *edit, struct error *error);

/* The steps for frames of `encoding`. Fails if a stage cannot take its input's format. Clear the
 * graph afterwards, whatever this returns, and before the chain is released. */
bool chain_make_graph(const struct chain *chain, const struct encoding *encoding, bool for_cpu,
                      struct graph *graph, struct error *error);
