/* Diffusion around a ring that is split between MPI ranks, each with a device of its own.
 *
 *     MPICH_CC="heddle gcc" OMPI_CC="heddle gcc" mpicc -O2 -fopenmp halo.c -lm && mpiexec -n 2 ./a.out
 *
 * With the argument `direct`, MPI is given device addresses; on a real GPU that needs a CUDA-aware MPI. Without it the
 * halo cells go through the host. */

#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum { CELLS = 1000, STEPS = 20 };

static double cells[CELLS + 2], next[CELLS + 2];

static int choose_device(void) {
  MPI_Comm node;
  int local_rank, devices = omp_get_num_devices();
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &local_rank);
  MPI_Comm_free(&node);
  if (devices > 0) omp_set_default_device(local_rank % devices);
  return omp_get_default_device();
}

static void exchange(double *strip, int left, int right) {
  MPI_Sendrecv(&strip[1], 1, MPI_DOUBLE, left, 0, &strip[CELLS + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Sendrecv(&strip[CELLS], 1, MPI_DOUBLE, right, 1, &strip[0], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

static void fill_halo(int direct, int left, int right) {
  if (direct) {
#pragma omp target data use_device_addr(cells)
    exchange(cells, left, right);
  } else {
#pragma omp target update from(cells[1])
#pragma omp target update from(cells[CELLS])
    exchange(cells, left, right);
#pragma omp target update to(cells[0])
#pragma omp target update to(cells[CELLS + 1])
  }
}

static void diffuse(void) {
#pragma omp target teams distribute parallel for
  for (int i = 1; i <= CELLS; i++) next[i] = (cells[i - 1] + 2 * cells[i] + cells[i + 1]) / 4;
#pragma omp target teams distribute parallel for
  for (int i = 1; i <= CELLS; i++) cells[i] = next[i];
}

int main(int argc, char **argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int direct = argc > 1 && strcmp(argv[1], "direct") == 0, device = choose_device();

  /* A cosine keeps its shape and shrinks by a known factor in each step. */
  double wave = 2 * M_PI * 7 / (CELLS * ranks), shrinks = pow((1 + cos(wave)) / 2, STEPS);
  for (int i = 1; i <= CELLS; i++) cells[i] = cos(wave * (rank * CELLS + i));

#pragma omp target data map(tofrom : cells) map(alloc : next)
  for (int step = 0; step < STEPS; step++) {
    fill_halo(direct, (rank + ranks - 1) % ranks, (rank + 1) % ranks);
    diffuse();
  }

  int wrong = 0;
  for (int i = 1; i <= CELLS; i++) {
    double error = cells[i] - shrinks * cos(wave * (rank * CELLS + i));
    wrong += !(fabs(error) < 1e-12);
  }
  printf("rank %d of %d on device %d: %s\n", rank, ranks, device, wrong ? "WRONG" : "ok");
  MPI_Finalize();
  return wrong > 0;
}
