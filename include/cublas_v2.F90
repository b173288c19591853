! The routines of cuBLAS that take a handle. Their arrays are device addresses, as under `host_data` or `use_device_addr`.
module cublas_v2
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_float, c_int, c_long_long
  use heddle_cublas_handles
  implicit none
  private :: c_char, c_double, c_float, c_int, c_long_long
  interface
#define TAKES_HANDLE 1
#define SUFFIX
#include "cublas_precisions.inc"
  end interface
end module
