! flags: -fopenmp
! Not conforming: a `return` leaves `target data`, which then ends as it would at its end.
program main
  real :: a(8)
  a = 0
  call fill(a, .true.)
  if (any(a /= 1)) stop 1
  print '(a)', 'ok'
contains
  subroutine fill(v, leaves)
    real :: v(8)
    logical :: leaves
    !$omp target data map(from: v)
    !$omp target
    v = 1
    !$omp end target
    if (leaves) return
    stop 2
    !$omp end target data
  end subroutine
end
