! A descriptor that `enter data` left on the stack, or that move_alloc has changed, must not be used as it was.
program descriptors
  implicit none
  integer, allocatable :: a(:), b(:), swap(:)
  allocate(a(10), b(30))
  a = 1
  b = 2
  call enter(a)
  call enter(b)
  if (total(a) /= 10 .or. total(b) /= 60) error stop 1
  call reuse_the_stack()

  !$acc data present(a, b)
  call move_alloc(a, swap)
  call move_alloc(b, a)
  call move_alloc(swap, b)
  !$acc serial present(a)
  a(size(a)) = 100
  !$acc end serial
  !$acc end data
  if (total(a) /= 158 .or. total(b) /= 10) error stop 2
contains
  subroutine enter(x)
    integer :: x(:)
    !$acc enter data copyin(x)
  end subroutine

  integer function total(x)
    integer :: x(:), i, partial
    partial = 0
    !$acc parallel loop present(x) reduction(+: partial)
    do i = 1, size(x)
      partial = partial + x(i)
    end do
    total = partial
  end function

  subroutine reuse_the_stack()
    integer :: local(400), i
    !$acc parallel loop copyout(local)
    do i = 1, 400
      local(i) = i
    end do
    if (sum(local) /= 80200) error stop 3
  end subroutine
end program
