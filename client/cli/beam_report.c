#include "client/cli/beam_report.h"

#include <math.h>

#include "client/common/remote.h"
#include "client/common/terminal.h"
#include "proto/base/quantity.h"
#include "proto/files/pattern.h"

void beam_report_add(struct beam_report *report, const rim_result *result, bool prints) {
    int x_column = rim_result_column(result, "x"), y_column = rim_result_column(result, "y");
    if (x_column < 0 || y_column < 0)
        return;
    double x = rim_result_value(result, 0, x_column) / result_pixel_size(result),
           y = rim_result_value(result, 0, y_column) / result_pixel_size(result);
    struct beam_position truth = pattern_beam_position(&report->geometry, result->frame.number);
    double error = hypot(x - truth.x, y - truth.y);
    report->frames++;
    if (!isnan(error)) {
        report->found++;
        report->squared_errors += error * error;
        report->worst_error = fmax(report->worst_error, error);
    }
    if (prints)
        print_line("position  x %8.3f  y %8.3f   true x %8.3f  y %8.3f   (frame %s)", x, y, truth.x,
                   truth.y, grouped(result->frame.number).text);
}

void beam_report_print_summary(const struct beam_report *report) {
    if (report->found)
        print_line("error     %.4f pixels rms, %.4f at worst (%s)",
                   sqrt(report->squared_errors / (double)report->found), report->worst_error,
                   counted(report->found, "frame").text);
    if (report->found < report->frames)
        print_line("not found in %s", counted(report->frames - report->found, "frame").text);
}
