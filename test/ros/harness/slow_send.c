// Preloaded into a node, this stands in for a busy machine: the main thread loses the processor
// after each datagram that it sends, so the answer is there before it goes on.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/socket.h>
#include <unistd.h>

ssize_t sendto(int socket, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to,
               socklen_t to_size) {
  __typeof__(&sendto) real = dlsym(RTLD_NEXT, "sendto");
  ssize_t sent = real(socket, data, size, flags, to, to_size);
  if (gettid() == getpid()) usleep(2000);
  return sent;
}
