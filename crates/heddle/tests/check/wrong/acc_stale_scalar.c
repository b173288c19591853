// flags: -fopenacc
int main(void) {
  int step = 1, a[64];
#pragma acc data copyin(step)
  {
    step = 2;
#pragma acc parallel loop present(step) copyout(a)
    for (int i = 0; i < 64; i++) {
      a[i] = i * step; // BUG
    }
  }
}
