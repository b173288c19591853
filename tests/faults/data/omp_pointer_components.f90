! flags: -fopenmp
! A pointer component comes with a parent that no clause names, unless it points to device memory already.
program main
  use iso_c_binding
  use omp_lib
  implicit none
  type fluxes
    real, pointer :: net(:), scratch(:)
  end type
  type(fluxes) :: f
  real, target :: net(4)
  f%net => net
  call c_f_pointer(omp_target_alloc(16_c_size_t, omp_get_default_device()), f%scratch, [4])
  !$omp target
  f%scratch(2) = 3
  f%net(:) = f%scratch(2)
  !$omp end target
  if (any(net /= 3)) stop 1
  print '(a)', 'ok'
end program
