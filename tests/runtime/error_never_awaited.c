// A fault on a queue that the program never waits for still ends it in an error.
// { dg-shouldfail "" }
// { dg-output {device fault: .*in the region at \S*never_awaited.c:7} }

int main(void) {
  volatile long address = 64;
#pragma acc parallel async
  *(int *)address = 1;
}
