// One step of a compressible flow on a staggered grid: a thread per cell, and read-only inputs.
#include "common.cuh"

enum { U, AREA_X, V, AREA_Y, VOLUME, DENSITY, ENERGY, PRESSURE, VISCOSITY, HEATING, INPUTS };
enum { NEW_DENSITY, NEW_ENERGY, NEW_PRESSURE, SOUND_SPEED, OUTPUTS };

struct Fields {
  const double *in[INPUTS];
  double *out[OUTPUTS];
};

__global__ void step(int nx, double dt, Fields f)
{
  int i = blockIdx.x * BLOCK + threadIdx.x, j = blockIdx.y;
  if (i >= nx)
    return;
  int c = j * nx + i, x = c + j;
  auto in = [&](int field, int at) { return __ldg(f.in[field] + at); };
  // All loads come first, so that none waits behind a division.
  double outflow = in(AREA_X, x + 1) * in(U, x + 1) - in(AREA_X, x) * in(U, x) +
                   in(AREA_Y, c + nx) * in(V, c + nx) - in(AREA_Y, c) * in(V, c);
  double volume = in(VOLUME, c), density = in(DENSITY, c), stress = in(PRESSURE, c) + in(VISCOSITY, c);
  double heated = in(ENERGY, c) + dt * in(HEATING, c);
  double growth = dt * outflow / volume, rho = density * (1 - growth), e = heated - stress * growth / density;
  f.out[NEW_DENSITY][c] = rho;
  f.out[NEW_ENERGY][c] = e;
  f.out[NEW_PRESSURE][c] = 0.4 * rho * e;
  f.out[SOUND_SPEED][c] = sqrt(0.56 * e);
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int nx = bench_small ? 53 : 4000, ny = bench_small ? 37 : 3000, drawn = 0;
  double dt = 0.01;
  std::vector<double> in[INPUTS], out[OUTPUTS];
  Fields f;
  for (int field = 0; field < INPUTS; field++) {
    in[field].resize(nx * ny + (field <= AREA_X ? ny : field <= AREA_Y ? nx : 0));
    for (double &value : in[field])
      value = 1 + bench_noise(drawn++);
    f.in[field] = to_device(in[field]);
  }
  for (int field = 0; field < OUTPUTS; field++) {
    out[field].assign(nx * ny, NAN);
    f.out[field] = to_device(out[field]);
  }

  bench_timer t = {};
  while (bench_next(&t)) {
    step<<<dim3(blocks_for(nx), ny), BLOCK>>>(nx, dt, f);
    finish();
  }

  for (int field = 0; field < OUTPUTS; field++)
    to_host(out[field], f.out[field]);
  for (int c = 0; c < nx * ny; c++) {
    int x = c + c / nx;
    double growth = dt / in[VOLUME][c] * (in[AREA_X][x + 1] * in[U][x + 1] + in[AREA_Y][c + nx] * in[V][c + nx] -
                                          in[AREA_X][x] * in[U][x] - in[AREA_Y][c] * in[V][c]);
    double e = in[ENERGY][c] + dt * in[HEATING][c] - growth / in[DENSITY][c] * (in[PRESSURE][c] + in[VISCOSITY][c]);
    bench_check("density", out[NEW_DENSITY][c], in[DENSITY][c] * (1 - growth), 1e-14);
    bench_check("energy", out[NEW_ENERGY][c], e, 1e-14);
    bench_check("pressure", out[NEW_PRESSURE][c], 0.4 * out[NEW_DENSITY][c] * e, 1e-14);
    bench_check("sound speed", out[SOUND_SPEED][c] * out[SOUND_SPEED][c], 0.56 * e, 1e-14);
  }
  bench_report("acc_fields", &t, 1);
}
