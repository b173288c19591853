// GCC would pass the region the wrong number of things.
// { dg-do compile }
void scale(int n, int *out) {
  int factors[n];
  factors[0] = 2;
#pragma acc parallel loop firstprivate(factors) copyout(out[0 : n]) // { dg-error "whose length is known only at run time" }
  for (int i = 0; i < n; i++) out[i] = factors[0] * i;
}
