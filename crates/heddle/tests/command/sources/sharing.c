// Uses the driver beside the runtime, as a CUDA library in the same process would, or another process on the same GPU.
#include <dlfcn.h>
#include <omp.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// Every parameter is an integer or a pointer.
#define DRIVER(name, ...) ((int (*)(void *, ...))dlsym(dlopen(getenv("DRIVER"), RTLD_LAZY), name))(__VA_ARGS__)

static int region(int value) {
#pragma omp target map(value)
  printf("device %d\n", value++);
  return value;
}

static size_t free_bytes(void) {
  size_t free, total;
  DRIVER("cuMemGetInfo_v2", &free, &total);
  return free;
}

static void *context(void) {
  void *current;
  DRIVER("cuCtxGetCurrent", &current);
  return current;
}

static void reset(void) {
  DRIVER("cuDevicePrimaryCtxReset_v2", 0);
  printf("after %d\n", region(2));
}

static void pool(void) {
  size_t before = free_bytes(), gibibyte = 1 << 30;
  omp_target_free(omp_target_alloc(gibibyte, 0), 0);
  printf("kept %d\n", before - free_bytes() >= gibibyte);
  for (int tries = 0; tries < 600 && before - free_bytes() >= gibibyte; tries++) usleep(100000);
  printf("later %d\n", before - free_bytes() >= gibibyte);
}

static void property(void) {
  void *before = context();
  int knows = acc_get_property(1, acc_device_nvidia, acc_property_free_memory) > 0 &&
              acc_get_property_string(1, acc_device_nvidia, acc_property_name);
  printf("knows %d, same context %d\n", knows, context() == before);
}

static void child(void) {
  int status;
  fflush(stdout);
  if (fork() == 0) exit(region(2) != 3);
  wait(&status);
  printf("child %d\n", WEXITSTATUS(status));
}

// One buffer that `cuMemMap` has made of two allocations.
static void pieces(void) {
  enum { PIECE = 2 << 20, PINNED = 1, DEVICE = 1, READ_AND_WRITE = 3 };
  int properties[8] = {PINNED, 0, DEVICE}, access[3] = {DEVICE, 0, READ_AND_WRITE}, failed = 0;
  char *buffer, text[] = "across the seam", back[sizeof text] = "";
  failed |= DRIVER("cuMemAddressReserve", &buffer, 2l * PIECE, 0l, 0l, 0l);
  for (int piece = 0; piece < 2; piece++) {
    size_t handle;
    failed |= DRIVER("cuMemCreate", &handle, 1l * PIECE, properties, 0l);
    failed |= DRIVER("cuMemMap", buffer + piece * PIECE, 1l * PIECE, 0l, handle, 0l);
  }
  failed |= DRIVER("cuMemSetAccess", buffer, 2l * PIECE, access, 1l);
  failed |= omp_target_memcpy(buffer, text, sizeof text, PIECE - 5, 0, 0, omp_get_initial_device());
  failed |= omp_target_memcpy(back, buffer, sizeof text, 0, PIECE - 5, omp_get_initial_device(), 0);
  printf("failed %d, %s\n", failed, back);
}

// Six processes in turn allocate and free a fifth of the GPU, and all stay until the last is done.
static void ranks(void) {
  enum { RANKS = 6 };
  _Atomic int *steps = mmap(NULL, sizeof *steps, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int rank = 0;
  while (rank < RANKS - 1 && fork() == 0) rank++;
  alarm(60);
  size_t fifth = acc_get_property(0, acc_device_nvidia, acc_property_memory) / 5;
  omp_target_free(omp_target_alloc(1, 0), 0);
  for (++*steps; *steps < RANKS + rank;) usleep(1000);
  void *memory = omp_target_alloc(fifth, 0);
  omp_target_free(memory, 0);
  printf("rank %d %s\n", rank, memory ? "fits" : "fails");
  fflush(stdout);
  for (++*steps; *steps < 2 * RANKS;) usleep(1000);
  wait(NULL);
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "ranks")) return ranks(), 0;
  region(1);
  if (!strcmp(argv[1], "reset")) reset();
  if (!strcmp(argv[1], "pool")) pool();
  if (!strcmp(argv[1], "property")) property();
  if (!strcmp(argv[1], "fork")) child();
  if (!strcmp(argv[1], "pieces")) pieces();
}
