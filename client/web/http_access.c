#include "client/web/http_access.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/base/file.h"
#include "proto/base/quantity.h"

enum { TOKEN_LENGTH_MIN = 16, TOKEN_FILE_MAX = 1024, HOST_SIZE = 256 };

/* Splits HOST[:PORT] or [ADDRESS][:PORT], and returns what follows the host. */
static const char *split_host(const char *text, char host[HOST_SIZE]) {
    bool bracketed = *text == '[' && strchr(text, ']');
    size_t length = strcspn(text + bracketed, bracketed ? "]" : ":");
    snprintf(host, HOST_SIZE, "%.*s", (int)length, text + bracketed);
    return text + length + 2 * (size_t)bracketed;
}

static bool is_loopback(const char *host) {
    struct in_addr ipv4;
    struct in6_addr ipv6;
    return strcasecmp(host, "localhost") == 0 ||
           (inet_pton(AF_INET, host, &ipv4) == 1 && ntohl(ipv4.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host, &ipv6) == 1 && IN6_IS_ADDR_LOOPBACK(&ipv6));
}

static bool read_token(struct http_access *access, const char *path, struct error *error) {
    char *text = text_read(path, TOKEN_FILE_MAX, error), *rest = NULL;
    if (!text)
        return false;
    const char *word = strtok_r(text, " \t\n", &rest);
    size_t length = 0;
    while (word && isgraph((unsigned char)word[length]))
        length++;
    if (length >= TOKEN_LENGTH_MIN && !word[length] && !strtok_r(NULL, " \t\n", &rest))
        access->token = must(strdup(word));
    free(text);
    return access->token || FAIL(error,
                                 "%s must hold one word of at least %d ASCII characters; make one "
                                 "with `head -c 24 /dev/urandom | base64`",
                                 path, TOKEN_LENGTH_MIN);
}

static bool resolve(const char *text, struct addrinfo **found, struct error *error) {
    char host[HOST_SIZE];
    const char *port = split_host(text, host);
    int64_t number = 0;
    if (!*host || *port != ':' || !integer_parse(port + 1, 0, UINT16_MAX, &number, error))
        return FAIL(error,
                    "--listen: \"%.64s\" is not HOST:PORT; write it like " DEFAULT_LISTEN
                    ", or 0.0.0.0:5580 for all networks",
                    text);
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int failure = getaddrinfo(host, port + 1, &hints, found);
    return !failure || FAIL(error, "--listen: cannot find %s: %s; give an address of this machine",
                            host, gai_strerror(failure));
}

static bool listen_at(struct http_access *access, const struct addrinfo *address) {
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    access->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (access->socket < 0 ||
        setsockopt(access->socket, SOL_SOCKET, SO_REUSEADDR, &(int){true}, sizeof(int)) ||
        bind(access->socket, address->ai_addr, address->ai_addrlen) ||
        listen(access->socket, SOMAXCONN) ||
        getsockname(access->socket, (struct sockaddr *)&bound, &size))
        return false;
    char host[64] = "", port[8] = "";
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(access->url, sizeof access->url,
             strchr(host, ':') ? "http://[%s]:%s/" : "http://%s:%s/", host, port);
    access->is_loopback = is_loopback(host);
    return true;
}

enum exit_status http_access_open(struct http_access *access, const struct arguments *arguments,
                                  struct error *error) {
    struct addrinfo *address = NULL;
    *access = (struct http_access){.socket = -1};
    if ((arguments->token_file && !read_token(access, arguments->token_file, error)) ||
        !resolve(arguments->listen, &address, error))
        return STATUS_USAGE;
    bool listens = listen_at(access, address) ||
                   FAIL(error, "cannot listen on %s: %s; choose another --listen",
                        arguments->listen, strerror(errno));
    freeaddrinfo(address);
    return listens ? STATUS_OK : STATUS_FAILED;
}

void http_access_clear(struct http_access *access) {
    free(access->token);
}

/* Any port is accepted, because an ssh tunnel has a port of its own. */
bool http_access_admits(const struct http_access *access, const struct request_headers *headers,
                        struct error *error) {
    char host[HOST_SIZE];
    if (!headers->host)
        return FAIL(error, "the request has no Host header");
    split_host(headers->host, host);
    if (access->is_loopback && !is_loopback(host))
        return FAIL(error, "this server is not %s; open it as localhost", host);
    if (headers->fetch_site && !headers->wants_page &&
        strcmp(headers->fetch_site, "same-origin") != 0 && strcmp(headers->fetch_site, "none") != 0)
        return FAIL(error, "other websites may only link to the page");
    const char *origin = headers->origin ? strstr(headers->origin, "://") : NULL;
    return !headers->origin || (origin && strcasecmp(origin + 3, headers->host) == 0) ||
           FAIL(error, "pages from %.128s may not use this server", headers->origin);
}

/* Compares in constant time, so that the duration does not reveal how much of a guess was right. */
static bool is_token(const char *token, const char *guess) {
    size_t length = strlen(token), guessed = strlen(guess);
    unsigned difference = length != guessed;
    for (size_t i = 0; i < guessed; i++)
        difference |= (unsigned char)(guess[i] ^ token[i % length]);
    return !difference;
}

bool http_access_allows_change(const struct http_access *access,
                               const struct request_headers *headers, struct error *error) {
    static const char scheme[] = "Bearer ";
    if (!access->token)
        return access->is_loopback ||
               FAIL(error, "this view is read-only; start `rimlight web` with "
                           "--token-file to make changes from the network");
    if (!headers->authorization || strncasecmp(headers->authorization, scheme, strlen(scheme)) != 0)
        return FAIL(error, "changes need the token");
    return is_token(access->token, headers->authorization + strlen(scheme)) ||
           FAIL(error, "the token is wrong");
}
