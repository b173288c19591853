// A virtual method that the device lacks is a fault only if it is called, and the fault says why.
// { dg-require-effective-target offload_device }
// { dg-shouldfail "the method is missing" }
// { dg-output "cannot call `.*home.*`: .*virtual_call.cpp:8: `.*getenv.*` has no definition" }
#include <cstdlib>

struct Place {
  virtual bool home() { return std::getenv("HOME"); }
};

int main() {
#pragma omp target
  {
    Place place, *volatile pointer = &place;
    pointer->home();
  }
}
