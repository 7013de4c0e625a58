#include "client/video/operand.h"

#include <errno.h>
#include <gst/gst.h>
#include <string.h>
#include <sys/stat.h>

/* A pipeline begins with an element. Some elements have ordinary words as names, as in the file
 * name "volume 2.mp4", so only a source element is enough by itself. A source element need not be
 * installed, so that its missing plugin can be named. */
static bool is_pipeline(const char *text) {
    if (g_regex_match_simple("^\\s*[a-z0-9_]+src[0-9]*(\\s|!|$)", text, G_REGEX_RAW, 0))
        return true;
    text += strspn(text, " \t\n");
    g_autofree char *word = g_strndup(text, strcspn(text, " \t\n!"));
    g_autoptr(GstElementFactory) factory = gst_element_factory_find(word);
    return factory && strchr(text, '=');
}

/* The host and the port are checked, because an unescaped "/" or "@" in the password would make a
 * part of the login look like the host. */
static bool is_rtsp_address(const char *text) {
    return g_regex_match_simple("^rtsps?://([^/?@]*@)?(\\[[^]]+\\]|[^/?@:]+)(:\\d+)?([/?]|$)", text,
                                G_REGEX_RAW, 0);
}

enum exit_status operand_parse(const char *text, struct video_operand *operand,
                               struct error *error) {
    g_autofree char *shown = without_passwords(text);
    struct stat file;
    int failure = stat(text, &file) == 0 ? 0 : errno;
    *operand = (struct video_operand){OPERAND_FILE, text};
    if (!failure && S_ISDIR(file.st_mode))
        return FAIL_USAGE(error, "%s is a folder; name a video file, or use `rimlight send`",
                          shown);
    if (!failure)
        operand->kind = S_ISCHR(file.st_mode) ? OPERAND_DEVICE : OPERAND_FILE;
    else if (g_regex_match_simple("^/dev/(?!shm/)", text, G_REGEX_RAW, 0))
        operand->kind = OPERAND_DEVICE;
    else if (is_rtsp_address(text))
        operand->kind = OPERAND_ADDRESS;
    else if (is_pipeline(text))
        operand->kind = OPERAND_PIPELINE;
    else if (g_regex_match_simple("^\\w+://", text, G_REGEX_RAW, 0))
        return FAIL_USAGE(error,
                          "%s is not like rtsp://USER:PASSWORD@HOST:554/PATH; in a password, write "
                          "@ as %%40 and / as %%2F, and for another protocol, give the pipeline "
                          "'urisourcebin uri=ADDRESS'",
                          shown);
    else {
        error_set(error, "cannot open %s: %s%s", shown, strerror(failure),
                  strstr(text, " ! ")
                      ? "; a pipeline must begin with a source element, such as v4l2src"
                      : "");
        return STATUS_FAILED;
    }
    g_strlcpy(operand->shown, operand->kind == OPERAND_PIPELINE ? "the pipeline" : shown,
              sizeof operand->shown);
    return STATUS_OK;
}

/* A password may contain any character, so everything up to the last "@" is hidden. */
char *without_passwords(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GRegex) password =
        g_regex_new("(?::/+[^:/]*:\\K.*(?=@)|(?:-pw|pass\\w*)\\s*=\\s*\\K(?:\".*\"|\\S+))",
                    G_REGEX_DOTALL, 0, NULL);
    return g_regex_replace_literal(password, valid, -1, 0, "***", 0, NULL);
}
