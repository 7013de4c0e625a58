#include "proto/files/settings_file.h"

#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/file.h"
#include "proto/base/words.h"

#define SPACE " \t"
#define NO_BREAK_SPACE "\xC2\xA0" /* as pasted from a web page */

enum { FILE_BYTES_MAX = 4 << 20, ENTRIES_MAX = 1024 };

const char *const section_names[] = {"daemon", "stream", "output", NULL};

void entries_add(struct settings_entries *entries, struct settings_entry entry) {
    entry.key = entry.key ? must(strdup(entry.key)) : NULL;
    entry.value = entry.value ? must(strdup(entry.value)) : NULL;
    entries->items = must(reallocarray(entries->items, entries->count + 1, sizeof entry));
    entries->items[entries->count++] = entry;
}

void entries_clear(struct settings_entries *entries) {
    for (size_t i = 0; i < entries->count; i++) {
        free(entries->items[i].key);
        free(entries->items[i].value);
    }
    free(entries->items);
    free(entries->path);
}

bool entry_blame(const struct settings_entries *entries, const struct settings_entry *entry,
                 struct error *error) {
    if (entry->key)
        error_prefix(error, "%s%.64s", entry->line ? "" : "--", entry->key);
    if (entry->line)
        error_prefix(error, "%s:%d", entries->path, entry->line);
    return false;
}

struct settings_parser {
    struct settings_entries *entries;
    struct settings_entry heading; /* the most recent heading, with the current line number */
    bool in_section;
};

/* Headings are parsed here, because inih truncates long ones and does not report those without
 * keys. */
static bool read_heading(struct settings_parser *parser, char *rest, struct error *error) {
    char *inside = strsep(&rest, "]"), *words = NULL;
    if (!rest || !strchr(";#", rest[strspn(rest, SPACE)]))
        return FAIL(error, "a heading must be alone on its line, as in [output edges]");
    const char *kind = strtok_r(inside, SPACE, &words), *name = strtok_r(NULL, SPACE, &words);
    int section = word_find(kind ? kind : "", section_names, "section", error);
    if (section < 0)
        return false;
    struct settings_entry *heading = &parser->heading;
    *heading = (struct settings_entry){(enum section)section, .line = heading->line};
    if (!name != (section == SECTION_DAEMON) || strtok_r(NULL, SPACE, &words))
        return FAIL(error, "write this heading as [%s%s]", section_names[section],
                    section == SECTION_DAEMON ? "" : " NAME");
    if (name && !name_parse(name, strlen(name), section_names[section], &heading->name, error))
        return false;
    for (size_t i = 0; i < parser->entries->count; i++) {
        const struct settings_entry *other = &parser->entries->items[i];
        if (!other->key && other->section == heading->section &&
            name_equal(&other->name, &heading->name))
            return FAIL(error, "this section is on line %d already; join the two", other->line);
    }
    entries_add(parser->entries, *heading);
    return parser->in_section = true;
}

static int on_key(void *context, const char *section, const char *key, const char *value) {
    (void)section;
    struct settings_parser *parser = context;
    struct settings_entry entry = parser->heading;
    size_t length = strlen(value);
    bool quoted = length >= 2 && strchr("\"'", *value) && value[length - 1] == *value;
    entry.key = (char *)key;
    entry.value = must(strndup(value + quoted, length - 2 * (size_t)quoted));
    entries_add(parser->entries, entry);
    free(entry.value);
    return true;
}

/* Returns whether the value is in quotes, within which no comment can begin. Removes a comment
 * after the quotes. */
static bool end_at_quote(char *line) {
    char *value = line + strcspn(line, "=:");
    value += *value ? 1 + strspn(value + 1, SPACE) : 0;
    char *end = *value && strchr("\"'", *value) ? strchr(value + 1, *value) : NULL;
    if (!end || !strchr(";#", end[1 + strspn(end + 1, SPACE)]))
        return false;
    end[1] = '\0';
    return true;
}

/* Detects a line such as "weights=1,2,1 ; 2,4,2 ; 1,2,1", in which a comment would truncate the
 * matrix. */
static bool has_rows(const char *line) {
    const char *sign = line + strcspn(line, ";#"), *weights = strcasestr(line, "weights");
    if (*sign != ';' || !weights || weights > sign)
        return false;
    char *end = NULL;
    strtod(sign + 1, &end);
    return end > sign + 1 && strspn(end + strspn(end, SPACE), ",;");
}

static bool read_line(struct settings_parser *parser, char *line, struct error *error) {
    for (char *gap = line; (gap = strstr(gap, NO_BREAK_SPACE));)
        memset(gap, ' ', strlen(NO_BREAK_SPACE));
    line += strspn(line, SPACE);
    if (strchr(";#", *line))
        return true;
    if (parser->entries->count >= ENTRIES_MAX)
        return FAIL(error, "the file is past the limit of %d settings", ENTRIES_MAX);
    if (*line == '[')
        return read_heading(parser, line + 1, error);
    if (!parser->in_section)
        return FAIL(error, "this line is in no section; put [daemon] above it");
    ini_allow_inline_comments = !end_at_quote(line);
    if (ini_allow_inline_comments && has_rows(line))
        return FAIL(error, "\";\" begins a comment; put commas between the rows of a matrix, or "
                           "begin the comment with \"#\"");
    return ini_parse_string(line, on_key, parser) == 0 ||
           FAIL(error, "\"%.64s\" is no setting; write KEY = VALUE, on one line", line);
}

bool entries_read(struct settings_entries *entries, const char *path, struct error *error) {
    ini_use_stack = false;
    ini_allow_realloc = true;
    ini_max_line = FILE_BYTES_MAX + 3;
    ini_inline_comment_prefixes = ";#";
    entries->path = must(strdup(path));
    char *text = text_read(path, FILE_BYTES_MAX, error), *rest = text;
    struct settings_parser parser = {entries};
    bool ok = text;
    while (ok && rest) {
        parser.heading.line++;
        ok = read_line(&parser, strsep(&rest, "\n"), error) ||
             entry_blame(entries, &parser.heading, error);
    }
    free(text);
    return ok;
}
