// Each gang's copy lies behind a pointer, which the inner clause cannot name.
// { dg-do compile }
void fill(int n, int *out) {
  int work[n];
  work[0] = 2;
#pragma acc parallel firstprivate(work) copyout(out[0 : n]) // { dg-error "whose length is known only at run time" }
  {
    int first = ++work[0];
#pragma acc loop private(work)
    for (int i = 0; i < n; i++) out[i] = work[0] = first + i;
  }
}
