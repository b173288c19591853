// Uses the driver beside the runtime, as a CUDA library in the same process would.
#include <dlfcn.h>
#include <omp.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define DRIVER(name) ((int (*)(size_t, size_t))dlsym(dlopen(getenv("DRIVER"), RTLD_LAZY), name))

static int region(int value) {
#pragma omp target map(value)
  printf("device %d\n", value++);
  return value;
}

static size_t free_bytes(void) {
  size_t free, total;
  DRIVER("cuMemGetInfo_v2")((size_t)&free, (size_t)&total);
  return free;
}

static size_t context(void) {
  size_t current;
  DRIVER("cuCtxGetCurrent")((size_t)&current, 0);
  return current;
}

int main(int argc, char **argv) {
  region(1);
  if (!strcmp(argv[1], "reset")) {
    DRIVER("cuDevicePrimaryCtxReset_v2")(0, 0);
    printf("after %d\n", region(2));
  } else if (!strcmp(argv[1], "pool")) {
    size_t before = free_bytes(), gibibyte = 1 << 30;
    omp_target_free(omp_target_alloc(gibibyte, 0), 0);
    printf("kept %d\n", before - free_bytes() >= gibibyte);
    for (int tries = 0; tries < 600 && before - free_bytes() >= gibibyte; tries++) usleep(100000);
    printf("later %d\n", before - free_bytes() >= gibibyte);
  } else if (!strcmp(argv[1], "property")) {
    size_t before = context();
    int knows = acc_get_property(1, acc_device_nvidia, acc_property_free_memory) > 0 &&
                acc_get_property_string(1, acc_device_nvidia, acc_property_name);
    printf("knows %d, same context %d\n", knows, context() == before);
  } else {
    int status;
    fflush(stdout);
    if (fork() == 0) return region(2), 0;
    wait(&status);
    printf("child %d\n", WEXITSTATUS(status));
  }
}
