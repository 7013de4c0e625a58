/* Writes tables as CSV, in the form that docs/cli.md describes. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/files/filetype.h"

/* A spreadsheet takes a cell for a formula if it begins with one of these signs, even in quotes. An
 * apostrophe in front makes it text. Text that begins with an apostrophe gets a second one, so that
 * a reader can always remove the first. */
static void write_text(FILE *file, const char *text) {
    const char *first = text + strspn(text, " ");
    const char *quote = strpbrk(text, "\",;\t\r\n") ? "\"" : "";
    fprintf(file, "%s%s", quote, *first && strchr("=+-@\t\r\n'", *first) ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        /* A terminal would act on the other control characters. */
        fputc((unsigned char)*text < ' ' && !strchr("\t\r\n", *text) ? '?' : *text, file);
    }
    fputs(quote, file);
}

/* 17 digits always give the same double back, but 15 are easier to read if they do too. */
static void write_number(FILE *file, double value) {
    char text[32];
    if (isnan(value))
        return;
    snprintf(text, sizeof text, "%.15g", value);
    if (strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    fputs(text, file);
}

static void write_column_names(FILE *file, const struct table_record *table) {
    struct column_names columns;
    columns_split(table->annotations.columns, &columns);
    fprintf(file, "%sframe,time_ns,revision,rows,truncated", table->file ? "file," : "");
    for (int column = 0; column < columns.count; column++) {
        fputc(',', file);
        write_text(file, columns.names[column]);
    }
    fputc('\n', file);
}

static bool write_table(struct file_output *output, const struct table_record *table) {
    FILE *file = output->file;
    int rows = table->geometry.height;
    if (!output->frames)
        write_column_names(file, table);
    for (int row = 0; row < MAX(rows, 1); row++) {
        if (table->file) {
            write_text(file, table->file);
            fputc(',', file);
        }
        fprintf(file, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%d,%" PRIu64, table->frame,
                table->time_ns, table->revision, rows, table->annotations.truncated);
        for (int column = 0; column < table->geometry.width; column++) {
            fputc(',', file);
            write_number(file,
                         rows ? table_cell(&table->geometry, table->cells, row, column) : NAN);
        }
        fputc('\n', file);
    }
    return !ferror(file);
}

const struct filetype filetype_csv = {
    .name = "CSV",
    .extensions = (const char *const[]){"csv", NULL},
    .write_table = write_table,
    .holds_several = true,
};
