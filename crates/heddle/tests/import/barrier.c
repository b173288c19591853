// A region keeps `restrict` across its barriers, so that `in` can be read through the read-only cache.
// imports: (%0: ptr restrict, %1: ptr restrict)
void reverse(const double *restrict in, double *restrict out) {
#pragma omp target parallel num_threads(64) map(to : in[0 : 64]) map(from : out[0 : 128])
  {
    int me = __builtin_omp_get_thread_num();
    out[me] = in[me];
#pragma omp barrier
    out[64 + me] = out[63 - me] + in[me];
  }
}

int main(void) {}
