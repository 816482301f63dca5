// Preloaded into bt_exec, this makes calls to rcl fail while a file exists in the folder $RCL_FAULTS.
// The file `send_goal` fails the answers to goals. One named as a thread is fails that thread's waits.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum { RCL_RET_ERROR = 1, RCL_RET_TIMEOUT = 2 };

const char *rcl_service_get_service_name(const void *service);

static int fails(const char *name) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv("RCL_FAULTS"), name);
  return access(path, F_OK) == 0;
}

int rcl_send_response(const void *service, void *header, void *response) {
  const char *name = REAL(rcl_service_get_service_name)(service);
  return fails(strrchr(name, '/') + 1) ? RCL_RET_TIMEOUT
                                       : REAL(rcl_send_response)(service, header, response);
}

int rcl_wait(void *set, int64_t timeout) {
  char thread[16];
  prctl(PR_GET_NAME, thread);
  return fails(thread) ? RCL_RET_ERROR : REAL(rcl_wait)(set, timeout);
}
