// flags: -fopenmp
// OpenMP 5.1's `indirect`: a region calls through a table that the host filled. Build it as 3 objects: -c -DPART=1, 2, 3.
#include <stdio.h>
typedef int (*action)(int);
int apply_all(action *actions, int count);
action private_action(void);
int twice(int);
#pragma omp declare target enter(twice) indirect
#if !defined(PART) || PART == 1
int apply_all(action *actions, int count) {
  int sum = 0;
#pragma omp target teams distribute parallel for map(to : actions[ : count]) reduction(+ : sum)
  for (int i = 0; i < 100; i++) sum += actions[i % count](i);
  return sum;
}
#endif
#if !defined(PART) || PART == 2
#pragma omp begin declare target indirect
static int negate(int i) { return -i; }
#pragma omp end declare target
int twice(int i) { return 2 * i; }
action private_action(void) { return negate; }
#endif
#if !defined(PART) || PART == 3
int main(void) {
  action actions[] = {twice, private_action()};
  int same;
#pragma omp target map(from : same)
  same = actions[0] == twice;
  if (!same || apply_all(actions, 2) != 2400) return 1;
  puts("ok");
}
#endif
