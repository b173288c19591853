// The constructs and clauses that become ordinary code around teams, threads and loops.
#include <assert.h>
#include <complex.h>
#include <omp.h>

enum { N = 100 };

static void last_values(int n) {
  int i, j, last = -1, found = -1, both = 7, step = 3, sum = 0, cells[N] = {0}, *at = cells;
#pragma omp target teams distribute parallel for simd collapse(2) lastprivate(i, j, last) map(i, j, last)
  for (i = n; i > 0; i -= 3)
    for (j = 0; j <= 4; j += 2) last = 10 * i + j;
  assert(i == -2 && j == 6 && last == 14);

  // The last rows are empty.
#pragma omp target parallel for collapse(2) lastprivate(last) reduction(+ : sum) map(last, sum)
  for (i = 0; i < n; i++)
    for (j = i + 3; j < n; j++) last = 1000 * i + j, sum++;
  assert(last == 96099 && sum == 97 * 98 / 2);

#pragma omp target map(found, both, step, cells)
#pragma omp parallel
  {
#pragma omp for lastprivate(conditional : found) schedule(static, 3)
    for (int k = 0; k < n; k++)
      if (k % 17 == 5) found = k;
#pragma omp for firstprivate(both) lastprivate(both) linear(step : 2) schedule(static, 1)
    for (unsigned long k = 4; k != 0; k--) both += k, cells[k] = step, step += 2;
  }
  assert(found == 90 && both >= 8 && both <= 17 && step == 11 && cells[4] == 3 && cells[1] == 9);

#pragma omp target map(i, j, last)
#pragma omp taskloop simd collapse(2) lastprivate(i, j, last)
  for (i = 0; i < 7; i += 2)
    for (j = 0; j < 3; j++) last = 10 * i + j;
  assert(i == 8 && j == 3 && last == 62);

#pragma omp target map(cells, i)
  {
    at = cells;
#pragma omp simd linear(at)
    for (int *p = cells + n - 1; p >= cells; p--) *at++ = p - cells;
    i = at - cells;
  }
  assert(i == n && cells[0] == n - 1 && cells[n - 1] == 0);
}

struct extreme {
  int value, at;
};
#pragma omp declare reduction(largest : struct extreme : omp_out = omp_in.value > omp_out.value ? omp_in : omp_out)    \
    initializer(omp_priv = {-1, -1})

static void reductions(int n) {
  int bins[8] = {0}, *part = bins, rows[n / 25][2], prefix[N], before[N], running = 0, tasks = 0;
  double complex product = 1, sum = 0;
  struct extreme top = {-1, -1}, tops[2] = {top, top};
  __builtin_memset(rows, 0, sizeof rows);
#pragma omp target teams distribute parallel for num_teams(3) reduction(+ : part[2 : n / 25], rows, sum)               \
    reduction(* : product) reduction(largest : top, tops) map(part[ : 8], rows, sum, product, top, tops)
  for (int i = 0; i < n; i++) {
    part[2 + i % 4] += i, rows[i % 4][1]++, sum += i * I;
    if (i < 6) product *= 1 + I;
    int value = i * 37 % 101;
    if (value > top.value) top = (struct extreme){value, i};
    if (value > tops[i % 2].value) tops[i % 2] = (struct extreme){value, i};
  }
  assert(bins[1] == 0 && bins[2] == 1200 && bins[5] == 1275 && bins[6] == 0 && rows[3][1] == 25 && rows[3][0] == 0);
  assert(sum == 4950 * I && product == -8 * I && top.at == 30 && tops[0].value == 100 && tops[1].value < 100);

#pragma omp target map(prefix, before, running, tasks)
#pragma omp parallel
  {
#pragma omp for reduction(inscan, + : running)
    for (int i = 0; i < n; i++) {
      running = i;
#pragma omp scan inclusive(running)
      prefix[i] = running;
    }
#pragma omp for simd reduction(inscan, + : running)
    for (int i = 0; i < n; i++) {
      before[i] = running;
#pragma omp scan exclusive(running)
      running += 1;
    }
#pragma omp single
#pragma omp taskloop reduction(+ : tasks) grainsize(7)
    for (int i = 0; i < n; i++) tasks += i;
#pragma omp scope reduction(+ : tasks)
    tasks += omp_get_thread_num() == 0;
  }
  assert(prefix[9] == 45 && before[0] == 4950 && before[9] == 4959 && running == 5050 && tasks == 4951);

  long across = 0, lanes = 0;
#pragma omp target teams loop reduction(+ : across)
  for (int i = 0; i < n; i++) across += i;
#pragma omp target teams distribute simd reduction(+ : lanes) num_teams(3)
  for (int i = 0; i < n; i++) lanes += i;
  assert(across == 4950 && lanes == 4950);
}

static void threads(int n) {
  int order[N], next = 0, wave[10][10] = {{0}}, section = 0, agreed = 0, team = 0, chosen = -1, late = 0;
#pragma omp target map(order, next, wave, section, agreed, team, chosen, late)
#pragma omp parallel num_threads(6)
  {
#pragma omp for ordered schedule(dynamic)
    for (int i = 0; i < n; i++)
#pragma omp ordered
      order[next++] = i;
#pragma omp for ordered(2)
    for (int i = 1; i < 10; i++)
      for (int j = 1; j < 10; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
        wave[i][j] = 1 + (wave[i - 1][j] > wave[i][j - 1] ? wave[i - 1][j] : wave[i][j - 1]);
#pragma omp ordered depend(source)
      }
#pragma omp sections lastprivate(section)
    {
      section = 1;
#pragma omp section
      section = 2;
    }
    int secret, list[n];
#pragma omp single copyprivate(secret, list)
    secret = 41, list[n - 1] = 1, team = omp_get_num_threads();
#pragma omp critical(agreement)
    agreed += secret + list[n - 1] == 42;
#pragma omp masked filter(team - 1)
    chosen = omp_get_thread_num();
  }
  assert(order[0] == 0 && order[57] == 57 && wave[9][9] == 17 && section == 2 && agreed == team && chosen == team - 1);

  // A task ends only once another thread has fulfilled its event.
  omp_event_handle_t mailbox = 0;
#pragma omp target map(late, team) map(to : mailbox)
#pragma omp parallel num_threads(2)
  if (omp_get_num_threads() == 1) {
    late = 2;
  } else if (omp_get_thread_num() == 0) {
    omp_event_handle_t event;
#pragma omp task detach(event)
    team++;
#pragma omp atomic write release
    mailbox = event;
#pragma omp taskwait
    late *= 2;
  } else {
    omp_event_handle_t event = 0;
    while (!event)
#pragma omp atomic read acquire
      event = mailbox;
    late = 1;
    omp_fulfill_event(event);
  }
  assert(late == 2);
}

// GCC 14 and later misplace such sections, which the plugin corrects.
static void rows(int m, int p[][m]) {
#pragma omp target map(p[1][2 : 1])
  p[1][2] = 7;
#pragma omp target map(p[1 : 2][0 : m])
  p[2][0] = p[1][2] + 1;
  assert(p[1][2] == 7 && p[2][0] == 8);
}

int main(void) {
  int matrix[4][5] = {{0}};
  rows(5, matrix);
  last_values(N);
  reductions(N);
  threads(N);
}
