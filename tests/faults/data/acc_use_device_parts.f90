! flags: -fopenacc
! `use_device` of components, of arguments of every kind, and under `if` and `if_present`; `zero` and `default` on `data`.
module kernels
  implicit none
  type field
    real, allocatable :: v(:)
    real :: fixed(4)
  end type
contains
  subroutine set(x, n, value)
    integer :: n, i
    real :: x(n), value
    !$acc declare deviceptr(x)
    !$acc parallel loop
    do i = 1, n
      x(i) = x(i) + value
    end do
  end subroutine
  subroutine pass(sized, shaped, heap, absent)
    real :: sized(*), shaped(:)
    real, allocatable :: heap(:)
    real, allocatable, optional :: absent(:)
    !$acc host_data use_device(sized, shaped, heap, absent)
    call set(sized(2), 3, 1.)
    call set(shaped, 4, 2.)
    call set(heap, 4, 3.)
    if (present(absent)) stop 1
    !$acc end host_data
  end subroutine
end module
program main
  use kernels
  implicit none
  type(field) :: f(2)
  real :: a(4), b(4)
  real, allocatable :: c(:)
  allocate(f(1)%v(4), f(2)%v(4), c(4), source=9.)
  f(2)%fixed = 1
  !$acc data copyout(zero: a, b, c, f(2)%v) copy(f(2)%fixed) default(present)
  call pass(a, b, c)
  !$acc host_data use_device(f(2)%v, f(2)%fixed, f(1)%v) if_present
  call set(f(2)%v, 4, 4.)
  call set(f(2)%fixed(3), 2, 5.)
  f(1)%v(1) = 8
  !$acc end host_data
  !$acc host_data use_device(a) if(size(c) == 0)
  a = -1
  !$acc end host_data
  !$acc serial
  a(1) = 6
  !$acc end serial
  !$acc end data
  if (any(a /= [6, 1, 1, 1]) .or. any(b /= 2) .or. any(c /= 3)) stop 2
  if (any(f(2)%v /= 4) .or. any(f(2)%fixed /= [1, 1, 6, 6]) .or. any(f(1)%v /= [8, 9, 9, 9])) stop 3
  print '(a)', 'ok'
end program
