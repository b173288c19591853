// flags: -fopenacc
int main(void) {
  int a[100] = {0};
#pragma acc data copy(a) // BUG
  {
#pragma acc parallel loop
    for (int i = 1; i < 100; i++) a[i] = i;
    a[0] = 7; // BUG
  }
  return a[0];
}
