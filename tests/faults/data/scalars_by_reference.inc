! Scalar pointers and allocatable scalars, as locals, arguments, module variables and components.
module m
  implicit none
  type t
    integer :: n
    real, allocatable :: v(:)
  end type
  integer, pointer :: limit
  real(8), allocatable :: weight
  type(t), pointer :: current
  type(t), allocatable :: saved
contains
  subroutine arguments(p, a, o, absent)
    integer, pointer :: p
    real(8), allocatable :: a
    type(t), pointer :: o
    integer, pointer, optional :: absent
    integer :: i
    !$acc serial loop
    !$omp target
    do i = 1, p
      a = a + o%v(i)
      if (present(absent)) a = a + absent
    end do
    !$omp end target
  end subroutine
end module
program main
  use m
  implicit none
  integer, target :: four = 4, two = 2
  integer, pointer :: p, nothing => null()
  real(8), allocatable :: a, unallocated
  integer :: i, seen(4)
  limit => four; p => two; weight = 3; a = 1
  allocate(current, saved)
  current%v = [1, 2, 3, 4]; saved%v = [0, 0, 0, 0]; saved%n = 5
  !$acc parallel loop
  !$omp target teams distribute parallel do
  do i = 1, limit
    saved%v(i) = weight * current%v(i) + p + a + saved%n
    seen(i) = merge(1, 0, associated(nothing)) + merge(2, 0, allocated(unallocated))
  end do
  if (any(saved%v /= [11, 14, 17, 20])) stop 1
  if (any(seen /= 0)) stop 2
  call arguments(limit, a, current)
  if (a /= 11) stop 3
  !$acc data copy(a, p)
  !$omp target data map(a, p)
  a = 0; p = 0
  !$acc serial
  !$omp target
  a = a + p
  p = 7
  !$acc end serial
  !$omp end target
  !$acc update self(a)
  !$omp target update from(a)
  if (a /= 13) stop 4
  !$acc end data
  !$omp end target data
  if (two /= 7) stop 5
  !$acc kernels
  !$omp target
  weight = weight + 1
  limit = 9
  !$acc end kernels
  !$omp end target
  if (weight /= 4 .or. four /= 9) stop 6
  print '(a)', 'ok'
end program
