// Tetrahedron volumes: one thread per cell, which reads its four indices in one load.
#include "common.cuh"

struct point {
  double x, y, z;
};

__host__ __device__ inline double volume(point a, point b, point c, point d)
{
  double ux = b.x - a.x, uy = b.y - a.y, uz = b.z - a.z;
  double vx = c.x - a.x, vy = c.y - a.y, vz = c.z - a.z;
  double wx = d.x - a.x, wy = d.y - a.y, wz = d.z - a.z;
  return (ux * (vy * wz - vz * wy) - uy * (vx * wz - vz * wx) + uz * (vx * wy - vy * wx)) * (1.0 / 6);
}

__global__ void volumes(int cells, const int4 *__restrict__ corner, const point *__restrict__ node,
                        double *__restrict__ out)
{
  int e = blockIdx.x * BLOCK + threadIdx.x;
  if (e >= cells)
    return;
  int4 c = corner[e];
  out[e] = volume(node[c.x], node[c.y], node[c.z], node[c.w]);
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int nodes = bench_small ? 503 : 1 << 22, cells = 5 * nodes, window = 256;
  std::vector<point> node(nodes);
  std::vector<int> corner(4 * cells);
  std::vector<double> out(cells, NAN);
  for (int i = 0; i < nodes; i++)
    node[i] = {bench_noise(3 * i), bench_noise(3 * i + 1), bench_noise(3 * i + 2)};
  for (int k = 0; k < 4 * cells; k++)
    corner[k] = (k / 20 + (int)(window * bench_noise(k))) % nodes;
  const int4 *dcorner = (const int4 *)to_device(corner);
  point *dnode = to_device(node);
  double *dout = to_device(out);

  bench_timer t = {};
  while (bench_next(&t)) {
    volumes<<<blocks_for(cells), BLOCK>>>(cells, dcorner, dnode, dout);
    finish();
  }

  to_host(out, dout);
  for (int e = 0; e < cells; e++) {
    const int *c = &corner[4 * e];
    bench_check("gather", out[e], -volume(node[c[1]], node[c[0]], node[c[2]], node[c[3]]), 1e-14);
  }
  bench_report("gather", &t, 1);
}
