/* A million regions with mapping, from eight host threads. Fails if host or device memory grows after the first
   fifth of the run. An argument sets another number of regions. */
#include <omp.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 8, PHASES = 5, LONGEST = 1 << 15, SLACK_KIB = 8 << 10 };

static long resident_kib(void)
{
  long size, resident;
  FILE *file = fopen("/proc/self/statm", "r");
  if (!file || fscanf(file, "%ld %ld", &size, &resident) != 2)
    exit(2);
  fclose(file);
  return resident * (sysconf(_SC_PAGESIZE) / 1024);
}

static long device_kib(void)
{
  size_t total = acc_get_property(0, acc_device_nvidia, acc_property_memory);
  return (total - acc_get_property(0, acc_device_nvidia, acc_property_free_memory)) / 1024;
}

/* Two regions on data of a new size, at a new address. */
static void step(unsigned *seed)
{
  int n = 1 + rand_r(seed) % (LONGEST >> rand_r(seed) % 12), last = n - 1, sum = 0;
  int *a = calloc(n, sizeof *a);
#pragma omp target data map(tofrom: a[0:n])
  {
#pragma omp target nowait depend(out: a[0])
    a[last] = n;
#pragma omp target teams distribute parallel for reduction(+: sum) depend(in: a[0])
    for (int i = last; i >= 0; i -= 1024)
      sum += a[i];
  }
  if (sum != n || a[last] != n) {
    fprintf(stderr, "FAILED: wrong result\n");
    exit(1);
  }
  free(a);
}

int main(int argc, char **argv)
{
  long regions = argc > 1 ? atol(argv[1]) : 1000000, host[PHASES], device[PHASES];
  setvbuf(stdout, NULL, _IOLBF, 0);
  printf("regions seconds host_KiB device_KiB\n");
  double start = omp_get_wtime();
  for (int phase = 0; phase < PHASES; phase++) {
#pragma omp parallel num_threads(THREADS)
    {
      unsigned seed = phase * THREADS + omp_get_thread_num();
      for (long i = 0; i < regions / (2 * PHASES * THREADS); i++)
        step(&seed);
    }
    host[phase] = resident_kib(), device[phase] = device_kib();
    printf("%ld %.1f %ld %ld\n", regions / PHASES * (phase + 1), omp_get_wtime() - start, host[phase], device[phase]);
  }
  if (host[PHASES - 1] > host[0] + SLACK_KIB || device[PHASES - 1] > device[0] + SLACK_KIB) {
    fprintf(stderr, "FAILED: memory grew\n");
    return 1;
  }
  return 0;
}
