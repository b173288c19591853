// flags: -fopenmp -foffload-memory=unified
// Regions reach containers, and what libraries allocate, resize and free.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <malloc.h>
#include <omp.h>
#include <string>
#include <sys/mman.h>
#include <vector>

extern "C" int omp_target_is_accessible(const void *, size_t, int) noexcept;

struct alignas(256) Cell {
  double value;
};

static long count(char *const *texts, int n) {
  long letters = 0;
#pragma omp target map(tofrom : letters)
  for (int i = 0; i < n; i++)
    for (const char *at = texts[i]; *at; at++) letters++;
  return letters;
}

int main() {
  std::vector<std::vector<int>> rows(50);
  for (int r = 0; r < 50; r++) rows[r].assign(r * r * 40 + 1, r);
  std::list<int> chain{1, 2, 3};
  Cell *cells = new Cell[3]{{1}, {2}, {3}};
  int sum = 0, on_host = 1;
#pragma omp target teams distribute
  for (int r = 0; r < 50; r++) rows[r].back() += cells[2].value;
#pragma omp target map(tofrom : sum, on_host)
  {
    for (int value : chain) sum += value;
    on_host = omp_is_initial_device();
  }
  if (on_host) return 77;
  if (sum != 6 || rows[49].back() != 52 || rows[49].front() != 49 || (size_t)cells % 256) return 1;
  delete[] cells;

  std::string text(100, 'x');
  char *texts[4] = {strdup("library"), text.data(), const_cast<char *>("constant")};
  if (asprintf(&texts[3], "%300000d", 1) < 0 || count(texts, 4) != 7 + 100 + 8 + 300000) return 2;
  texts[0] = strcat((char *)realloc(texts[0], 1 << 20), "!");
  if (count(texts, 1) != 8 || malloc_usable_size(texts[0]) < 1 << 20) return 3;
  free(texts[0]), free(texts[3]);

  // Memory that the program maps by itself may be replaced between regions.
  for (int round = 1; round < 3; round++) {
    int *mapped = (int *)mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mapped[1500] = round;
#pragma omp target
    mapped[0] = mapped[1500] + 1;
    if (mapped[0] != round + 1) return 4;
    munmap(mapped, 8192);
  }

  int *zeros = (int *)calloc(1000, sizeof(int));
  if (zeros[999] || !omp_target_is_accessible(zeros, 4000, 0) || !omp_target_is_accessible(&sum, 4, 0)) return 5;
  if (system("true") != 0) return 6;
  puts("ok");
}
