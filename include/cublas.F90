! The routines of `cublas_v2` with `_v2` after their names, and under the plain names those that take the arguments of BLAS.
module cublas
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_float, c_int, c_long_long
  use heddle_cublas_handles
  implicit none
  private :: c_char, c_double, c_float, c_int, c_long_long
  interface
#define TAKES_HANDLE 1
#define SUFFIX _v2
#include "cublas_precisions.inc"
#undef TAKES_HANDLE
#undef SUFFIX
#define SUFFIX
#include "cublas_precisions.inc"
  end interface
end module
