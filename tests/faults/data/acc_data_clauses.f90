! flags: -fopenacc
! `zero`, `readonly`, `default` and `wait` on `data`, `if`, `no_create`, and a region that runs on the host.
program main
  use openacc
  implicit none
  type t
    real, allocatable :: v(:)
  end type
  type(t) :: s
  real :: a(4), b(4), c(4)
  real, allocatable :: none(:)
  integer :: i
  logical :: off
  a = 5; b = 1; c = 2; off = .false.
  allocate(s%v(4), source=3.)
  !$acc data copyout(zero: a) copyin(readonly: b) create(zero: s%v) default(present) async(2) wait(1)
  !$acc parallel loop async(2) no_create(c)
  do i = 1, 3
    a(i) = a(i) + b(i) + s%v(i)
    if (off) a(i) = c(i)
  end do
  !$acc end data
  !$acc wait
  if (any(a /= [1, 1, 1, 0])) stop 1
  !$acc data copy(a, none(1:4)) if(off)
  !$acc parallel loop if(off) present(a, s%v)
  do i = 1, 4
    a(i) = s%v(i)
  end do
  !$acc host_data use_device(a, s%v) if(off)
  a(1) = s%v(2) + 1
  !$acc end host_data
  !$acc end data
  !$acc update self(a, s%v) if_present
  if (any(a /= [4, 3, 3, 3]) .or. acc_is_present(a, 0)) stop 2
  !$acc data copy(a) default(none)
  !$acc parallel loop reduction(+: b)
  do i = 1, 4
    b(1) = b(1) + a(i)
  end do
  if (.not. acc_is_present(a(2), 0)) stop 3
  !$acc end data
  if (b(1) /= 14) stop 4
  print '(a)', 'ok'
end program
