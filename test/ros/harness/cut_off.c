// Preloaded into a server, this stands in for a broken network link: while the file that
// $CUT_OFF names exists, every datagram to or from the process is lost. It needs no root.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

static int cut_off(void) { return access(getenv("CUT_OFF"), F_OK) == 0; }

ssize_t sendto(int socket, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to,
               socklen_t to_size) {
  return cut_off() ? (ssize_t)size : REAL(sendto)(socket, data, size, flags, to, to_size);
}

ssize_t recvfrom(int socket, void *data, size_t size, int flags, __SOCKADDR_ARG from,
                 socklen_t *from_size) {
  ssize_t received;
  do {
    received = REAL(recvfrom)(socket, data, size, flags, from, from_size);
  } while (received > 0 && cut_off());
  return received;
}

// Cyclone DDS uses these two.
ssize_t sendmsg(int socket, const struct msghdr *message, int flags) {
  if (!cut_off()) return REAL(sendmsg)(socket, message, flags);
  size_t size = 0;
  for (size_t i = 0; i < message->msg_iovlen; i++) size += message->msg_iov[i].iov_len;
  return size;
}

// One thread reads several sockets and must not wait here. It ignores a datagram that does not begin with "RTPS".
ssize_t recvmsg(int socket, struct msghdr *message, int flags) {
  ssize_t received = REAL(recvmsg)(socket, message, flags);
  if (received > 0 && cut_off()) *(char *)message->msg_iov[0].iov_base = 0;
  return received;
}
