// An operand of another sign is one instruction too. A product is a loop.
// imports: atomic add
// imports: atomic exchange
// imports: order=sequential
// imports: atomic compare_exchange
int x, old;
unsigned step;

int main(void) {
#pragma omp target map(tofrom : x, old)
  {
#pragma omp atomic
    x += step;
#pragma omp atomic capture seq_cst
    {
      old = x;
      x = 1;
    }
#pragma omp atomic
    x *= 3;
  }
}
