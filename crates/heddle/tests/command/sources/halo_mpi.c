// Hands device addresses to MPI, both for a few bytes and for more than it sends eagerly.
#include <mpi.h>
#include <stdio.h>

enum { N = 100000 };
static int field[2 * N];

int main(int argc, char **argv) {
  int rank, ranks, wrong = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks, total[1];
#pragma acc data copyin(field) create(total)
  {
#pragma acc parallel loop
    for (int i = 0; i < N; i++) field[i] = rank + 1;
#pragma acc host_data use_device(field, total)
    {
      MPI_Sendrecv(field, N, MPI_INT, next, 0, field + N, N, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Allreduce(field, total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
#pragma acc parallel loop reduction(+ : wrong)
    for (int i = 0; i < N; i++) wrong += field[N + i] != previous + 1 || total[0] != ranks * (ranks + 1) / 2;
  }
  printf("wrong %d\n", wrong);
  MPI_Finalize();
}
