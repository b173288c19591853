! Descriptors and bounds of procedures that have returned before their queued work runs.
module m
  implicit none
  type t
    real, allocatable :: v(:, :)
  end type
contains
  subroutine add(x, k)
    real :: x(:)
    integer, value :: k
    integer :: i
    !$acc parallel loop async(1) present(x)
    !$omp target teams distribute parallel do nowait depend(inout: x)
    do i = 1, size(x)
      x(i) = x(i) + k
    end do
  end subroutine
  subroutine halo(s)
    class(t) :: s
    !$acc update self(s%v(1, :)) async(1)
    !$omp taskwait
    !$omp target update from(s%v(1, :)) nowait
  end subroutine
end module
program main
  use m
  implicit none
  type(t) :: s
  integer :: j
  allocate(s%v(4, 6), source=0.)
  !$acc enter data copyin(s, s%v) async(1)
  !$omp target enter data map(to: s)
  !$omp parallel num_threads(2)
  !$omp single
  do j = 1, 6
    call add(s%v(:, j), j)
  end do
  call halo(s)
  !$omp end single
  !$omp end parallel
  !$acc wait
  if (any(s%v(1, :) /= [1, 2, 3, 4, 5, 6]) .or. any(s%v(2, :) /= 0)) stop 1
  !$omp parallel do num_threads(2)
  do j = 1, 6
    !$acc kernels async(1)
    !$omp target map(s%v(:, j))
    s%v(2, j) = -j
    !$omp end target
    !$acc end kernels
  end do
  !$acc exit data copyout(s%v) delete(s) wait
  !$omp target exit data map(from: s)
  if (any(s%v(2, :) /= -[1, 2, 3, 4, 5, 6])) stop 2
  print '(a)', 'ok'
end program
