! flags: -fopenmp
! Short arrays of reals, which are reduced as scalars, with constant and with computed subscripts.
program short_array_reductions
  use omp_lib
  implicit none
  integer, parameter :: n = 1000
  real(8) :: moments(3), bins(0:3, 2)
  real :: highest(2)
  complex(8) :: phases(2)
  integer :: i
  if (omp_get_num_devices() == 0) stop 77
  moments = 1
  bins = 0
  highest = [-1.0, 5000.0]
  phases = (1, 1)
  !$omp target teams distribute parallel do reduction(+: moments, bins, phases) reduction(max: highest)
  do i = 1, n
    moments = moments + [1, i, i * i]
    bins(mod(i, 4), 2) = bins(mod(i, 4), 2) + 1
    highest = max(highest, real(i))
    phases(2) = phases(2) + cmplx(1, -i, 8)
  end do
  if (any(moments /= [1001, 500501, 333833501])) stop 1
  if (any(bins(:, 1) /= 0) .or. any(bins(:, 2) /= 250)) stop 2
  if (any(highest /= [1000, 5000]) .or. any(phases /= [(1, 1), (1001, -500499)])) stop 3
  call in_a_team(moments)
  if (any(moments /= [2001, 500501, 333833501])) stop 4
  print '(a)', 'ok'
contains
  subroutine in_a_team(sums)
    real(8) :: sums(3)
    integer :: k
    !$omp target parallel num_threads(5) map(sums)
    !$omp do reduction(+: sums)
    do k = 1, n
      sums(1) = sums(1) + 1
    end do
    !$omp end target parallel
  end subroutine
end program
