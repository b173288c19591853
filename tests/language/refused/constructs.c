// What the device cannot do is an error at its own line, each in one link.
// { dg-do link }
#include <omp.h>

int undeclared;
int elsewhere(int);

static int reads_global(void) { return undeclared; } // { dg-error "`undeclared`, which is neither" }

static int counts(void) {
  static __thread int count;
  return count++; // { dg-error "thread-local variable `count`" }
}

int main(int argc, char **argv) {
  long double wide = argc;
  omp_event_handle_t event;
#pragma omp target map(wide)
  wide *= wide; // { dg-error "80-bit floating point|128-bit floating point" }
#pragma omp target
  __asm__("nop"); // { dg-error "inline assembly" }
#pragma omp target map(argc)
  argc = reads_global() + counts();
#pragma omp target map(argc)
  argc = elsewhere(argc); // { dg-error "`elsewhere` has no definition for the device" }
#pragma omp target
#pragma omp task detach(event) depend(out : argc) // { dg-error "both `detach` and `depend`" }
  omp_fulfill_event(event);
}

__asm__(".globl elsewhere\nelsewhere: ret");
