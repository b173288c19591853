! flags: -fopenacc
! `declare` in procedures: arguments, automatic arrays, allocatables, device pointers, recursion and contained procedures.
module m
  use openacc
  implicit none
contains
  recursive subroutine level(depth, n, x, y)
    integer, intent(in) :: depth, n
    real, intent(in) :: x(n)
    real, intent(inout) :: y(:)
    real :: automatic(n), scalar
    real, allocatable :: heap(:)
    integer :: i
    !$acc declare copyin(x) copy(y) create(automatic, heap, scalar)
    allocate(heap(n))
    !$acc serial
    scalar = depth
    !$acc end serial
    call fill
    if (depth == 0) return
    call level(depth - 1, n, x, y)
    !$acc parallel loop default(present)
    do i = 1, n
      y(i) = y(i) + automatic(i) + heap(i) + scalar
    end do
    deallocate(heap)
    allocate(heap(2 * n))
    if (.not. acc_is_present(heap)) stop 1
  contains
    subroutine fill
      integer :: i
      !$acc parallel loop
      do i = 1, n
        automatic(i) = x(i) * scalar
        heap(i) = 100
      end do
    end subroutine
  end subroutine
  subroutine on_device(n, x, y)
    integer :: n, i
    real :: x(n), y(:)
    !$acc declare deviceptr(x, y)
    !$acc parallel loop
    do i = 1, n
      y(i) = y(i) + x(i)
    end do
  end subroutine
  subroutine through_data(n, x, y)
    integer :: n, i
    real :: x(*), y(n)
    !$acc data deviceptr(x, y)
    !$acc kernels
    do i = 1, n
      y(i) = y(i) + x(i)
    end do
    !$acc end kernels
    !$acc end data
  end subroutine
  function result_of(x) result(r)
    real :: x(:), r(size(x))
    !$acc declare present(x)
    !$acc kernels
    r = 2 * x
    !$acc end kernels
  end function
end module
program main
  use m
  implicit none
  real :: x(5), y(5)
  x = 1; y = 0
  call level(2, 5, x, y)
  if (any(y /= 206)) stop 2
  !$acc data copyin(x) copy(y)
  x = 0
  !$acc host_data use_device(x, y)
  call on_device(5, x, y)
  call through_data(5, x, y)
  !$acc end host_data
  if (any(result_of(x) /= 2)) stop 3
  !$acc end data
  if (any(y /= 208)) stop 4
  print '(a)', 'ok'
end program
