/* rimlight keygen makes a pair of CURVE keys. */
#include <stdlib.h>
#include <unistd.h>
#include <zmq.h>

#include "client/common/command.h"
#include "client/common/terminal.h"
#include "proto/wire/key.h"

static enum exit_status run(const struct arguments *arguments, struct error *error) {
    char *secret_path = text_format("%s.key", *arguments->operands),
         *public_path = text_format("%s.pub", *arguments->operands);
    struct key public, secret;
    bool ok = (zmq_curve_keypair(public.text, secret.text) == 0 ||
               FAIL(error, "this libzmq does not support CURVE; install one that does")) &&
              key_write(secret_path, KEY_SECRET, &secret, error);
    if (ok && !(ok = key_write(public_path, KEY_PUBLIC, &public, error)))
        unlink(secret_path);
    if (ok)
        say("wrote %s, which you must keep secret, and %s, which you give to the other side",
            secret_path, public_path);
    free(secret_path);
    free(public_path);
    return ok ? STATUS_OK : STATUS_FAILED;
}

const struct command command_keygen = {
    .name = "keygen",
    .summary = "make a pair of keys for connections between machines",
    .operands = "NAME",
    .details =
        "Writes NAME.key, which is secret, and NAME.pub. The daemon and each client need a pair.",
    .options = (const struct option_use[]){{0}},
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
