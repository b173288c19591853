// flags: -fopenmp
// Constants need no directive, a variable exists once, and the host's pointers to functions work. Build it as 3 objects: -c -DPART=1, 2, 3.
extern const double weights[3], large[2000];
extern const char *const words[2];
extern int total, *where;
int ticket(void), twice(int);
#pragma omp declare target(total, where, ticket, twice)
typedef int (*action)(int);

#if !defined(PART) || PART == 1
const double weights[] = {1, 2, 4}, large[2000] = {[1999] = 7};
const char *const words[2] = {"no", "yes"};
int total = 5, *where = &total;
__attribute__((visibility("hidden"))) int step(void) { return 1; }
#pragma omp declare target(step)
int twice(int n) { return 2 * n; }
int ticket(void)
{
  static int last = 10;
  return last += step();
}
#endif

#if !defined(PART) || PART == 2
int take(action act)
{
  int taken;
#pragma omp target map(from: taken) firstprivate(act)
  total += taken = act(ticket());
  return taken;
}
#endif

#if !defined(PART) || PART == 3
#include <stdio.h>
int take(action);
static int negated(int n) { return -n; }
static double weight(int n) { return weights[n] + words[n - 1][0]; }
action chosen = negated;
#pragma omp declare target(negated, weight, chosen)

int main(int count, char **arguments)
{
  if (take(twice) != 22 || take(negated) != -12)
    return 1;
  int last, sum;
  action seen;
#pragma omp target map(from: last, sum, seen)
  {
    last = chosen(ticket());
    sum = *where + weight(count + 1) + large[1998 + count];
    seen = twice;
  }
#pragma omp target update from(total)
  if (last != -13 || total != 15 || sum != 15 + 4 + 7 + 'y' || seen != twice)
    return 2;
  puts("ok");
}
#endif
