// Volumes of the tetrahedra of an unstructured mesh: each cell gathers its four
// corners through an index table.  Corners lie within a window of node numbers.
#include <vector>
#include "bench.h"

struct point {
  double x, y, z;
};

static inline double volume(const point &a, const point &b, const point &c, const point &d)
{
  double ux = b.x - a.x, uy = b.y - a.y, uz = b.z - a.z;
  double vx = c.x - a.x, vy = c.y - a.y, vz = c.z - a.z;
  double wx = d.x - a.x, wy = d.y - a.y, wz = d.z - a.z;
  return (ux * (vy * wz - vz * wy) - uy * (vx * wz - vz * wx) + uz * (vx * wy - vy * wx)) * (1.0 / 6);
}

static void volumes(int cells, const int *corner, const point *node, double *out)
{
#pragma omp target teams distribute parallel for
  for (int e = 0; e < cells; e++) {
    const int *c = corner + 4 * e;
    out[e] = volume(node[c[0]], node[c[1]], node[c[2]], node[c[3]]);
  }
}

int main(int argc, char **argv)
{
  bench_init(argc, argv);
  int nodes = bench_small ? 503 : 1 << 22, cells = 5 * nodes, window = 256;
  std::vector<point> points(nodes);
  std::vector<int> corners(4 * cells);
  std::vector<double> result(cells, NAN);
  point *node = points.data();
  int *corner = corners.data();
  double *out = result.data();
  for (int i = 0; i < nodes; i++)
    node[i] = {bench_noise(3 * i), bench_noise(3 * i + 1), bench_noise(3 * i + 2)};
  for (int k = 0; k < 4 * cells; k++)
    corner[k] = (k / 20 + (int)(window * bench_noise(k))) % nodes;

  bench_timer t = {};
#pragma omp target data map(to: corner[0:4 * cells], node[0:nodes]) map(tofrom: out[0:cells])
  while (bench_next(&t))
    volumes(cells, corner, node, out);

  for (int e = 0; e < cells; e++) {
    const int *c = corner + 4 * e;
    bench_check("gather", out[e], -volume(node[c[1]], node[c[0]], node[c[2]], node[c[3]]), 1e-14);
  }
  bench_report("gather", &t, 1);
  return 0;
}
