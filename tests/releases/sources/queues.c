// OpenACC's data clauses, queues and routines in C.
#include <openacc.h>
#include <stdlib.h>

#define N 64
#define CHECK(condition) ((condition) ? (void)0 : exit(__LINE__))

struct list {
  float *items;
};

static float weights[2] = {1, 2};
#pragma acc declare copyin(weights)

#pragma acc routine seq
static float weighted(float value, int i) { return value * weights[i % 2]; }

void check_queues(void) {
  float a[N], b[N], most = 0;
  for (int i = 0; i < N; i++) a[i] = i;
  struct list list = {b};

#pragma acc data copyin(a) create(b [0:N])
  {
#pragma acc parallel loop present(a, b) async(1)
    for (int i = 0; i < N; i++) b[i] = weighted(a[i], i);
#pragma acc update self(b [0:4]) async(2) wait(1)
#pragma acc wait
    CHECK(b[2] == 2 && b[3] == 6);
#pragma acc kernels copy(most)
    for (int i = 0; i < N; i++) most = most > b[i] ? most : b[i];
#pragma acc enter data copyin(list) attach(list.items)
#pragma acc serial present(list) copyout(a [0:1])
    list.items[0] = acc_on_device(acc_device_not_host);
#pragma acc exit data detach(list.items)
#pragma acc exit data delete (list)
    float *device = 0;
#pragma acc host_data use_device(b)
    device = b;
    CHECK(device == acc_deviceptr(b));
#pragma acc parallel deviceptr(device) num_gangs(1)
    device[1] = device[0] + 1;
    acc_update_self(b, 2 * sizeof *b);
  }
  CHECK(most == 2 * (N - 1) && b[0] == 1 && b[1] == 2 && !acc_is_present(a, sizeof a));
}
