#include "client/cli/scene_report.h"

#include <math.h>

#include "client/common/terminal.h"
#include "proto/base/quantity.h"

static bool can_compare(const struct scene_choice *choice, const rim_result *result) {
    for (size_t i = 0; i < COUNT(choice->columns) && choice->columns[i]; i++)
        if (rim_result_column(result, choice->columns[i]) < 0)
            return false;
    return true;
}

void scene_report_add(struct scene_report *report, const rim_result *result, bool prints) {
    if (!report->choice || !can_compare(report->choice, result))
        return;
    struct scene_truth truth = {report->size.width, report->size.height};
    report->choice->scene->locate(result->frame.number, &truth);
    struct comparison comparison;
    report->choice->compare(result, &truth, &comparison);
    report->frames++;
    if (!isnan(comparison.error)) {
        report->measured++;
        report->squared_errors += comparison.error * comparison.error;
        report->worst_error = fmax(report->worst_error, comparison.error);
    }
    if (prints)
        print_line("%s   (frame %s)", comparison.line, grouped(result->frame.number).text);
}

void scene_report_print_summary(const struct scene_report *report) {
    if (report->measured)
        print_line("error     %.4f %s rms, %.4f at worst (%s)",
                   sqrt(report->squared_errors / (double)report->measured), report->choice->unit,
                   report->worst_error, counted(report->measured, "frame").text);
    if (report->measured < report->frames)
        print_line("%s in %s", report->choice->failure,
                   counted(report->frames - report->measured, "frame").text);
}
