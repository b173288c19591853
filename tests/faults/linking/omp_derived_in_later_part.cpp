// flags: -fopenmp
// A region calls, and casts to, classes that only a later part defines. Build it as 2 objects: -c -DPART=1, 2.
#pragma omp declare target
struct Named {
  int id = 0;
  virtual int label() const { return id; }
};
struct Law {
  virtual double pressure(double density) const = 0;
};
struct Stiff : virtual Named {
  double bulk = 100;
};
#pragma omp end declare target

#if !defined(PART) || PART == 1
double apply(const Law *law)
{
  double result;
#pragma omp target map(from: result)
  {
    const Stiff *stiff = dynamic_cast<const Stiff *>(law);
    result = law->pressure(2) + (stiff ? stiff->bulk + stiff->label() : 0);
  }
  return result;
}
#endif

#if !defined(PART) || PART == 2
#include <cstdio>
#include <new>
double apply(const Law *);

#pragma omp declare target
struct Ideal : Law {
  double heat = 3;
  double pressure(double density) const override { return heat * density; }
};
struct Water : Stiff, Ideal {
  double pressure(double density) const override { return Ideal::pressure(density) + 1; }
  int label() const override { return 1000 * id; }
};
#pragma omp end declare target

int main()
{
  Ideal gas;
  Water water;
  water.id = 4;
  alignas(Water) char bytes[sizeof(Water)];
#pragma omp target map(from: bytes)
  new (bytes) Water;
  Water *made_on_device = std::launder(reinterpret_cast<Water *>(bytes));
  if (made_on_device->pressure(1) != 4)
    return 1;
#pragma omp target enter data map(to: gas, water, bytes)
  if (apply(&gas) != 6 || apply(&water) != 4107 || apply(made_on_device) != 107)
    return 2;
  std::puts("ok");
}
#endif
