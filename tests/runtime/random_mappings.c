// Seeded sequences of data directives and regions, compared with a model of the two memories. The sizes cover
// pinned results, shadows, staged copies and plain ones.
#include <assert.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { ARRAYS = 5, STEPS = 1500 };
static const int sizes[ARRAYS] = {1, 7, 300, 5000, 17000};

static struct array {
  unsigned *data, *host, *device;
  int size, references;
} arrays[ARRAYS];

static void copy(unsigned *to, const unsigned *from, int count) { memcpy(to, from, count * sizeof *to); }

static void enter(struct array *a) {
  if (a->references++ == 0) copy(a->device, a->host, a->size);
}

static void leave(struct array *a, int copies_back) {
  if (a->references > 0 && --a->references == 0 && copies_back) copy(a->host, a->device, a->size);
}

static void move_data(struct array *a, int at, int count) {
  unsigned *p = a->data;
  int n = a->size;
  switch (rand() % 7) {
  case 0:
  case 1:;
#pragma omp target enter data map(to : p[ : n])
    enter(a);
    break;
  case 2:;
#pragma omp target exit data map(from : p[ : n])
    leave(a, 1);
    break;
  case 3:;
#pragma omp target exit data map(delete : p[ : n])
    a->references = 0;
    break;
  case 4:;
#pragma omp target update to(p[at : count])
    if (a->references) copy(a->device + at, a->host + at, count);
    break;
  case 5:;
#pragma omp target update from(p[at : count])
    if (a->references) copy(a->host + at, a->device + at, count);
    break;
  case 6:
    if (!a->references) break;
    unsigned seen;
#pragma omp target data use_device_ptr(p)
    omp_target_memcpy(&seen, p, sizeof seen, 0, at * sizeof seen, omp_get_initial_device(), omp_get_default_device());
    assert(seen == a->device[at]);
  }
}

static void run_region(struct array *a, struct array *b, int at) {
  unsigned *p = a->data, *q = b->data, seen;
  int n = a->size, m = b->size;
  enter(a), enter(b);
  switch (rand() % 4) {
  case 0:
#pragma omp target map(tofrom : p[ : n]) map(to : q[ : m])
    p[at] = 3 * p[at] + q[0];
    a->device[at] = 3 * a->device[at] + b->device[0];
    break;
  case 1:;
#pragma omp target map(tofrom : p[ : n]) map(to : q[ : m]) map(from : seen)
    seen = p[at] ^ q[m - 1];
    assert(seen == (a->device[at] ^ b->device[m - 1]));
    break;
  case 2:;
#pragma omp target teams distribute parallel for map(tofrom : p[ : n]) map(to : q[ : m]) reduction(+ : p[ : 1])
    for (int i = 0; i < 40; i++) p[0] += q[i % m];
    for (int i = 0; i < 40; i++) a->device[0] += b->device[i % m];
    break;
  case 3:;
#pragma omp target map(tofrom : p[ : n]) map(to : q[ : m]) nowait
    p[0] += q[m - 1];
#pragma omp taskwait
    a->device[0] += b->device[m - 1];
  }
  leave(a, 1), leave(b, 0);
}

int main(void) {
  for (int k = 0; k < ARRAYS; k++) {
    size_t bytes = sizes[k] * sizeof(unsigned);
    arrays[k] = (struct array){calloc(1, bytes), calloc(1, bytes), calloc(1, bytes), sizes[k]};
  }
  srand(1);
  for (int step = 0; step < STEPS; step++) {
    int k = rand() % ARRAYS, at = rand() % sizes[k];
    struct array *a = &arrays[k], *b = &arrays[(k + 1 + rand() % (ARRAYS - 1)) % ARRAYS];
    switch (rand() % 4) {
    case 0: a->data[at] = a->host[at] = rand(); break;
    case 1: run_region(a, b, at); break;
    default: move_data(a, at, 1 + rand() % (a->size - at));
    }
    assert(memcmp(a->data, a->host, a->size * sizeof *a->data) == 0);
  }
}
