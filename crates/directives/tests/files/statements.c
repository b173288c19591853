void f(int n, int *sum) {
  int bins[2], count = 0, other, *pointer;
  if (n)
#pragma acc parallel loop reduction(+: bins, count, other) async(1)
    for (int i = 0; i < n; i++)
      if (i) do bins[0]++; while (0); else bins[1] += '}';
  else return;
}
