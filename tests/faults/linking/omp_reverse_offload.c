// flags: -fopenmp
// The host runs `target device(ancestor: 1)` on its own originals, and on copies of what only the device has.
#pragma omp requires reverse_offload
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int declared = 1;
#pragma omp declare target(declared)

struct list {
  int length, *values;
};

static int calls;
static int count_call(void) { return getpid() > 0 ? ++calls : 0; }

#pragma omp declare target
static int twice_on_host(int value) {
#pragma omp target device(ancestor : 1) map(value)
  value *= 2;
  return value;
}
#pragma omp end declare target

int main(void) {
  int mapped[4] = {1, 2, 3, 4}, values[3] = {5, 6, 7}, wrong = 0, sum = 0;
  struct list list = {3, values};
#pragma omp target map(mapped, wrong, list, list.values[ : 3])
  {
    int is_device = !omp_is_initial_device(), own[300], seen = 0, *part = own + 10;
    double scale = 0.5;
    struct list local = {2, own};
    for (int i = 0; i < 300; i++) own[i] = i;
    mapped[0] = mapped[1] = declared = list.values[1] = 10;

#pragma omp target device(ancestor : 1) map(from : seen)
    seen = mapped[0] + 100 * declared + 10000 * count_call();
    wrong |= seen != (is_device ? 10101 : 11010);

#pragma omp target device(ancestor : 1) map(always, tofrom : mapped[1 : 2], declared) firstprivate(scale)
    mapped[2] = (mapped[1] + declared++) * scale;
    wrong |= (mapped[2] != 10 || declared != 11) << 1;

#pragma omp target device(ancestor : 1) map(part[5 : 280])
    for (int i = 5; i < 285; i++) part[i] = -part[i];
    wrong |= (own[14] != 14 || own[15] != -15 || own[294] != -294 || own[295] != 295) << 2;

#pragma omp target device(ancestor : 1) map(always, tofrom : list, list.values[ : 3]) map(local, local.values[ : 2])
    local.values[1] = list.values[2] = list.values[1] + local.length + list.length++;
    wrong |= (list.values[2] != 15 || list.length != 4 || local.values != own || own[1] != 15) << 3;
  }
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 70; i++) sum += twice_on_host(i);
  if (wrong || calls != 1 || list.values != values || sum != 69 * 70 || twice_on_host(4) != 8)
    return printf("wrong: %#x, %d calls, sum %d\n", wrong, calls, sum);
  puts("ok");
}
