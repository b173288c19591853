#pragma acc wait
void f(int *a) {
#pragma acc parallel
  {
#pragma acc update self(a[0:1])
  }
#pragma acc set if(a)
#pragma acc parallel loop reduction(+: a[2])
  for (int i = 0; i < 9; i++) a[2] += a[i];
}
