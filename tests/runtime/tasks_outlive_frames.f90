! A task that runs later must not read the frame of the routine that made it.
module steps
  implicit none
contains
  subroutine scale(x, factor, order)
    integer :: x(:), factor, order, i
    !$omp target depend(inout: order) nowait
    do i = 1, size(x)
      x(i) = x(i) * factor
    end do
    !$omp end target
  end subroutine

  subroutine overwrite_stack()
    integer, volatile :: junk(500)
    junk = -1
  end subroutine
end module

program main
  use steps
  implicit none
  integer :: a(100) = 1, order, step
  !$omp parallel num_threads(1)
  do step = 1, 3
    call scale(a, step + 1, order)
    call overwrite_stack()
  end do
  !$omp end parallel
  if (any(a /= 24)) error stop
end program
