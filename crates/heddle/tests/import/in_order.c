// Neither a scan nor a conditional lastprivate makes its loop run in order.
// imports: latest i32])
// imports: scan add
// lacks: ordered
int a[100], sum, last;

int main(void) {
#pragma omp target map(tofrom : sum, last)
  {
#pragma omp parallel for lastprivate(conditional : last)
    for (int i = 0; i < 100; i++)
      if (a[i]) last = i;
#pragma omp parallel for reduction(inscan, + : sum)
    for (int i = 0; i < 100; i++) {
      sum += a[i];
#pragma omp scan inclusive(sum)
      a[i] = sum;
    }
  }
}
