/* A program: the compiled kernels and uploaded constants of one chain, for frames of one encoding.
 * Once it is built it never changes. It is reference counted. Building one can take seconds, and
 * any thread may do it. Only one thread at a time may launch a program and those that were built
 * from it, because they share kernels. */
#pragma once

#include "kernels/graph/chain.h"
#include "kernels/runtime/device_queue.h"
#include "kernels/runtime/kernel_order.h"

struct program;

/* With the tuning from the cache, or else the default one. `previous` may be NULL. The plan,
 * kernels and constants that are the same in it are shared, so that a program for an edited live
 * option is built without compiling or reading anything. */
struct program *program_build(const struct device *device, struct chain *chain,
                              const struct encoding *encoding, const struct program *previous,
                              struct error *error);

/* The steps of program_build, for a caller that does the compiling separately. The first compiles
 * nothing. If it leaves orders open, the caller may give those their binaries. The program can be
 * used once program_finish has succeeded; see compiler_finish. */
struct program *program_begin(const struct device *device, struct chain *chain,
                              const struct encoding *encoding, const struct program *previous,
                              struct error *error);
struct kernel_orders *program_orders(struct program *program);
bool program_finish(struct program *program, struct error *error);

/* For trying out a given plan, whose graph outlives the program. The program serves frames of this
 * geometry alone, and so takes half as long to build. */
struct program *program_create(const struct device *device, const struct plan *plan,
                               const struct geometry *geometry, struct error *error);

struct program *program_share(struct program *program);
void program_release(struct program *program); /* takes NULL */

/* These belong to the program. The chain is NULL after program_create. */
const struct device *program_device(const struct program *program);
const struct chain *program_chain(const struct program *program);
const struct plan *program_plan(const struct program *program);
cl_mem program_constant(const struct program *program, size_t buffer);

bool program_is_tuned(const struct program *program);

/* Enqueues one pass, with a buffer for each of the dispatch's arguments. It waits for `after`.
 * Either event may be NULL. */
bool program_launch(const struct program *program, size_t pass, cl_command_queue commands,
                    const struct dispatch *dispatch, const cl_mem *buffers, cl_event after,
                    cl_event *event, struct error *error);
