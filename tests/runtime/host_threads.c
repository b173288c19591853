// Threads share one mapping while each maps, reduces into and frees data of its own.
#include <assert.h>
#include <omp.h>

enum { N = 200 };
int table[N];

int main(void) {
  for (int i = 0; i < N; i++) table[i] = i;
#pragma omp parallel num_threads(6)
  for (int round = 0; round < 40; round++) {
    int own[N], factor = omp_get_thread_num() + round, sum = 0;
#pragma omp target teams distribute parallel for map(to : table) map(from : own) reduction(+ : sum)
    for (int i = 0; i < N; i++) sum += own[i] = factor * table[i];
    assert(sum == factor * N * (N - 1) / 2 && own[N - 1] == factor * (N - 1));
  }
  assert(!omp_target_is_present(table, omp_get_default_device()));
}
