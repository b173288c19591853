// Host and device each get their own variant, and from GCC 15 on their own choice of a metadirective.
// { dg-require-effective-target offload_device }
// { dg-additional-options "-misa=sm_75" }
#include <assert.h>
#include <omp.h>
#include <unistd.h>

static int on_host(void) { return 1; }
static int on_gpu(void) { return 2; }
static int on_sm_75(void) { return 3; }
static int on_sm_80(void) { return 4; }

#pragma omp declare variant(on_host) match(device = {kind(host)})
static int place(void) { return 0; }

#pragma omp declare variant(on_gpu) match(device = {kind(gpu)})
#pragma omp declare variant(on_sm_75) match(device = {isa("sm_75")})
#pragma omp declare variant(on_sm_80) match(device = {isa("sm_80")})
static int best(void) { return 0; }

// Only the region itself names these two, and only for the device.
static int on_nvptx(void) { return 5; }
static int off_host(void) { return 6; }

#pragma omp declare variant(on_nvptx) match(device = {arch(nvptx)})
static int direct(void) { return 0; }

// The host's variant, and what a test of the device guards, need not exist on the device.
static int nap_on_gpu(unsigned microseconds) { return 7; }

#pragma omp declare variant(nap_on_gpu) match(construct = {target}, device = {arch(nvptx)})
#pragma omp declare variant(usleep) match(user = {condition(1)})
static int nap(unsigned microseconds) { return -1; }

static int rest(int really) {
  if (omp_is_initial_device() && really) return usleep(1);
  if (!omp_is_initial_device()) return 8;
  return usleep(0);
}

static int both(void) { return 10 * place() + best(); }

#if __GNUC__ >= 15
static int is_private(int wanted) {
  int x = 0;
#pragma omp metadirective when(device = {arch(nvptx)}, user = {condition(wanted)} : task firstprivate(x)) otherwise()
  x = 1;
  return !x;
}
#else
static int is_private(int wanted) { return wanted && !place(); }
#endif

int main(void) {
  int got[3];
#pragma omp target map(from : got)
  got[0] = both(), got[1] = is_private(1), got[2] = is_private(0);
  assert(both() == 10 && !is_private(1));
  assert(got[0] == 3 && got[1] && !got[2]);
#pragma omp target map(from : got)
  got[0] = direct(), got[1] = omp_is_initial_device() ? 0 : off_host();
  assert(got[0] == 5 && got[1] == 6);
#pragma omp target map(from : got)
  got[0] = nap(1), got[1] = rest(1);
  assert(got[0] == 7 && got[1] == 8 && nap(1) == 0 && rest(1) == 0);
}
