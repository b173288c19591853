! Heat spreads from the hot edge of a plate.  heddle gfortran -O2 -fopenmp heat.f90 && ./a.out
program heat
  use omp_lib
  implicit none
  integer, parameter :: n = 128, sweeps = 50
  real(8) :: old(0:n+1, 0:n+1), new(n, n), change
  integer :: i, j, sweep
  logical :: on_host

  !$omp target map(from: on_host)
  on_host = omp_is_initial_device()
  !$omp end target

  old = 0
  old(0, :) = 100

  ! The plate stays on the device for all the sweeps.
  !$omp target data map(tofrom: old) map(alloc: new)
  do sweep = 1, sweeps
    change = 0
    !$omp target teams distribute parallel do collapse(2) reduction(max: change)
    do j = 1, n
      do i = 1, n
        new(i, j) = (old(i-1, j) + old(i+1, j) + old(i, j-1) + old(i, j+1)) / 4
        change = max(change, abs(new(i, j) - old(i, j)))
      end do
    end do
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        old(i, j) = new(i, j)
      end do
    end do
  end do
  !$omp end target data

  print '(a, i0, a, f0.4, a, f6.4, 2a)', 'after ', sweeps, ' sweeps: ', old(1, n/2), ' degrees beside the edge, changing by ', &
    change, ', computed on the ', trim(merge('host  ', 'device', on_host))
end program
