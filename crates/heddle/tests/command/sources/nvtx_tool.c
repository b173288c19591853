// Stands in for one of NVIDIA's profilers, and prints the ranges that it is told of.
#include <stdio.h>

struct callbacks {
  size_t bytes;
  int (*functions_of)(int module, void ****table, unsigned *size);
};

static int push(const char *name) { return printf("push %s\n", name), 0; }
static int pop(void) { return puts("pop"), 0; }

int InitializeInjectionNvtx2(const struct callbacks *(*exported)(unsigned)) {
  void ***table;
  unsigned size;
  if (!exported(1)->functions_of(1, &table, &size) || size <= 11) return 0;
  *table[9] = push, *table[11] = pop;
  return 1;
}
