/* The change that saves a calibration and gives it to the chains that name it. */
#include "daemon/control/change.h"

static bool prepare_calibration(struct change *change) {
    const struct live_settings *live = change_live(change);
    change->saved = calibrator_save(change->calibrator, live, &change->error);
    for (size_t i = 0; change->saved && i < change->outputs.count; i++) {
        struct output *output = &change->outputs.items[i];
        if (chain_names_calibration(output->chain, &change->calibrator->name) &&
            !output_replace_chain(output, chain_reload_calibrations(output->chain, &change->error)))
            return false;
    }
    return change->saved;
}

/* After the frame size has changed, the new dark does not fit the old flat, or the reverse. The
 * file is saved anyway, so that the user can then take the other one. */
static void conclude_calibration(struct change *change) {
    struct error line;
    error_set(&line, "%s %s.tif%s%s%s", change->saved ? "saved" : "could not save",
              change->calibrator->name.text,
              change->ok      ? ""
              : change->saved ? ", but the chains keep the old one, and the daemon would not start "
                                "again, until this is corrected: "
                              : ": ",
              change->ok ? "" : change->error.text,
              change->saved ? change->calibrator->remarks.text : "");
    change_log(change, &line);
    change_answer(change, change->saved, 0, line.text);
}

void changes_calibrate(struct changes *changes, struct calibrator *calibrator) {
    static const struct change_kind kind = {MESSAGE_CALIBRATE, prepare_calibration,
                                            conclude_calibration};
    change_add(changes, &kind, calibrator->client)->calibrator = calibrator;
}
