// flags: -fopenacc
int main(void) {
  float a[256], b[256];
#pragma acc data create(a) copyout(b)
  {
#pragma acc parallel loop async(1)
    for (int i = 0; i < 256; i++) a[i] = i;
#pragma acc parallel loop async(2)
    for (int i = 0; i < 256; i++) b[i] = 2 * a[i]; // BUG
#pragma acc wait
  }
}
