#include "proto/wire/packet_socket.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union ancillary_data {
    char bytes[CMSG_SPACE(sizeof(int))];
    struct cmsghdr aligned;
};

bool packet_socket_send(int socket, const void *bytes, size_t size, int passed) {
    union ancillary_data control = {0};
    struct msghdr header = {.msg_iov = &(struct iovec){(void *)bytes, size}, .msg_iovlen = 1};
    if (passed >= 0) {
        control.aligned = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.aligned), &passed, sizeof(int));
        header.msg_control = &control;
        header.msg_controllen = sizeof control;
    }
    if (TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL)) >= 0)
        return true;
    if (errno == EAGAIN)
        return false;
    /* Packets that the peer has sent can still be read. Then both sides see the close. */
    shutdown(socket, SHUT_RDWR);
    return true;
}

ssize_t packet_socket_receive(int socket, void *bytes, size_t capacity, int *passed) {
    union ancillary_data control;
    /* CMSG_LEN leaves out the padding, so the kernel passes at most one descriptor. */
    struct msghdr header = {.msg_iov = &(struct iovec){bytes, capacity},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t size = -1;
    *passed = -1;
    /* A peer that dies with unread input causes one ECONNRESET, before its last packets. */
    do
        size = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    if (size < 0)
        return errno == EAGAIN ? PACKET_NONE : PACKET_CLOSED;
    if (CMSG_FIRSTHDR(&header))
        memcpy(passed, CMSG_DATA(&control.aligned), sizeof(int));
    return header.msg_flags & MSG_TRUNC ? PACKET_TOO_LONG : size;
}
