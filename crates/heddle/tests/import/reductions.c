// Built-in operators are left to lowering. A small user-defined copy may be merged with any other.
// imports: parallel
// imports: reduce(custom &
// imports: , f64, 100])
// imports: reduce(min_unsigned
#pragma omp declare reduction(mix : int : omp_out ^= omp_in)

int main(void) {
  double table[100] = {0};
  unsigned least = 9;
  int mixed = 0;
#pragma omp target parallel reduction(min : least) reduction(+ : table) reduction(mix : mixed)
  table[least % 100] += mixed;
}
