// Copies of a structure leave its attached pointers alone on both sides, whether it has few of them or many.
#include <assert.h>

enum { ROWS = 12 };
struct row {
  int before, *values, after;
} rows[ROWS];
int storage[ROWS][4];

static void try_with(int attached) {
  for (int r = 0; r < ROWS; r++) rows[r] = (struct row){r, storage[r], -r}, storage[r][2] = 0;
#pragma acc enter data copyin(rows)
  for (int r = 0; r < attached; r++) {
    struct row *row = &rows[r];
#pragma acc enter data copyin(row->values[ : 4])
  }
  for (int r = 0; r < ROWS; r++) rows[r].before += 100;
#pragma acc update device(rows)
#pragma acc parallel loop present(rows)
  for (int r = 0; r < attached; r++) rows[r].after = rows[r].values[2] = rows[r].before;
#pragma acc update self(rows)
  for (int r = 0; r < attached; r++) {
    struct row *row = &rows[r];
    assert(row->values == storage[r] && row->after == 100 + r);
#pragma acc exit data copyout(row->values[ : 4])
    assert(storage[r][2] == 100 + r);
  }
#pragma acc exit data copyout(rows)
  for (int r = 0; r < ROWS; r++) assert(rows[r].values == storage[r]);
}

int main(void) {
  try_with(2);
  try_with(ROWS);
}
