// Looks whether regions have ended at places that could tell, and at one that cannot. PART 2 has directives too, and
// PART 3 has none.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int idle(void);
int idle_after(void (*callback)(void));
void slow(void);

#if PART == 1
// The count of the waits that are owed. A plain read of it is no observer.
extern int __heddle_debtors __attribute__((visibility("hidden")));

int main(int argc, char **argv) {
  long cell = 0;
  for (int step = 0; step < 3; step++) {
#pragma acc data copyin(cell)
    slow();
  }
  printf("owed %d\n", __heddle_debtors);
  slow();
  printf("call %d\n", idle());
  int (*volatile pointer)(void) = idle, (*chosen)(void) = pointer;
  slow();
  printf("pointer %d\n", chosen());
  printf("callback %d\n", idle_after(slow));
  slow();
  printf("volatile %d\n", *(volatile int *)&__heddle_debtors);
  slow();
  if (argc > 1) {
#pragma acc serial
    {
      if (argc > 2) abort();
      puts("device");
    }
    puts("host");
  }
}
#elif PART == 2
static long cell[1];

void slow(void) {
  static int is_present;
  if (!is_present++) {
#pragma acc enter data copyin(cell)
  }
#pragma acc serial present(cell)
  for (int i = 0; i < 100000; i++) cell[0] = (cell[0] * 5 + i) % 1000003;
}
#else
// Whether CUDA's default stream has no work left.
int idle(void) {
  int (*query)(void *) = dlsym(dlopen(getenv("DRIVER"), RTLD_LAZY), "cuStreamQuery");
  return query(NULL) == 0;
}

int idle_after(void (*callback)(void)) {
  callback();
  return idle();
}
#endif
