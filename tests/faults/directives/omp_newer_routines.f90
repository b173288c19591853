! flags: -fopenmp
! Routines and clauses of OpenMP 5.2 that GCC 12 lacks.
module m
  integer :: counter = 3
  !$omp declare target enter(counter)
contains
  integer function twice(n)
    !$omp declare target enter(twice) indirect
    twice = 2 * n
  end function
end module
program main
  use m
  use iso_c_binding
  use omp_lib, only: omp_get_mapped_ptr, omp_target_memcpy_async, omp_initial_device, omp_default_mem_alloc
  implicit none
  integer, target :: a(4), b(4)
  a = 0; b = 5
  !$omp target data map(tofrom: a)
  if (omp_target_memcpy_async(omp_get_mapped_ptr(c_loc(a), 0), c_loc(b), 8_c_size_t, 0_c_size_t, 0_c_size_t, 0, &
    omp_initial_device, 0) /= 0) stop 1
  !$omp taskwait
  !$omp target uses_allocators(omp_default_mem_alloc)
  a(4) = twice(counter)
  !$omp end target
  !$omp end target data
  if (any(a /= [5, 5, 0, 6])) stop 2
  !$omp target device(omp_initial_device) map(to: a)
  a = 1
  !$omp end target
  if (any(a /= 1)) stop 3
  print '(a)', 'ok'
end program
