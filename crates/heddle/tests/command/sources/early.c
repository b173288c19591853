// Says whether the driver is loaded before the first directive. With FORK, a child then uses the device.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int has_driver(void) {
  char line[4096];
  int found = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) found |= !!strstr(line, "libcuda.so");
  fclose(maps);
  return found;
}

int main(int argc, char **argv) {
  if (argc < 2) return 0;
  for (int tries = atoi(argv[1]); tries > 0 && !has_driver(); tries--) usleep(10000);
  printf("early %d\n", has_driver());
  fflush(stdout);
#ifdef FORK
  if (fork()) return wait(NULL) < 0;
#endif
#pragma omp target
  puts("device");
}
