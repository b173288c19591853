// The fault surfaces at the `wait`, but is blamed on the region.
// { dg-shouldfail "" }
// { dg-output {device fault: .*in the region at \S*error_fault.c:7\s+help: `heddle check} }

int main(void) {
  volatile long address = 64;
#pragma acc parallel async
  *(int *)address = 1;
#pragma acc wait
}
