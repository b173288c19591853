// A composite construct is one loop, and chunks are kept.
// imports: teams at_least=4 at_most=4 thread_limit=8
// imports: parallel
// imports: omp distribute=chunks(64) workshare=chunks(4) simd=16
int a[100];

int main(void) {
#pragma omp target teams distribute parallel for simd num_teams(4) thread_limit(8) dist_schedule(static, 64) \
    schedule(dynamic, 4) safelen(16)
  for (int i = 0; i < 100; i++) a[i] = i;
}
