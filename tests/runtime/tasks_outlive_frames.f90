! Tasks that other threads run later must not read the frames of the routines that made them.
module steps
  implicit none
  integer :: order
contains
  subroutine add_explicit(n, x, amount)
    integer :: n, i
    real(8) :: x(n), amount
    !$omp target teams distribute parallel do depend(inout: order) nowait
    do i = 1, n
      x(i) = x(i) + amount
    end do
  end subroutine

  subroutine scale_assumed(x, factor)
    real(8) :: x(:), factor
    integer :: i
    !$omp target teams distribute parallel do depend(inout: order) nowait
    do i = 1, size(x)
      x(i) = x(i) * factor
    end do
  end subroutine

  subroutine overwrite_stack()
    integer, volatile :: junk(500)
    junk = -1
  end subroutine
end module

program main
  use steps
  implicit none
  integer, parameter :: n = 100
  real(8), allocatable :: a(:), b(:)
  integer :: step

  allocate (a(n), b(n), source=0d0)
  !$omp target data map(a, b)
  !$omp parallel num_threads(2)
  !$omp single
  do step = 1, 3
    call add_explicit(n, a, step / 2d0)
    call add_explicit(n, b, step * 2d0)
    call overwrite_stack()
    call scale_assumed(a, step + 1d0)
    call overwrite_stack()
  end do
  !$omp end single
  !$omp end parallel
  !$omp end target data
  if (any(a /= 30) .or. any(b /= 12)) stop 1
end program
