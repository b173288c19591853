! Items whose subscripts are expressions of any kind, and variables of unusual types and attributes.
module m
  implicit none
  type t
    complex :: z(4)
    integer(1) :: small(3)
    logical, allocatable :: mask(:)
  end type
  type empty
  end type
  real, protected :: guarded(4) = 1
  real, parameter :: weights(3) = [1, 2, 3]
contains
  pure integer function half(n)
    integer, intent(in) :: n
    half = n / 2
  end function
  subroutine attributes(v, c, u, q, h)
    real, volatile :: v(:)
    real, contiguous, target, intent(in) :: c(:, :)
    class(*) :: u
    real, pointer, intent(in) :: q(:)
    type(t), intent(out) :: h
    integer :: i
    !$acc parallel loop copy(v) copyin(c, u, q(lbound(q, 1):)) copyout(h%z)
    !$omp target teams distribute parallel do map(v) map(to: c, q(lbound(q, 1):)) map(from: h%z)
    do i = 1, 4
      v(i) = c(1, i) + q(i - 2) + guarded(i) + weights(min(i, 3))
      h%z(i) = i
    end do
  end subroutine
end module
program main
  use m, renamed => guarded
  implicit none
  real :: a(-2:9), v(4), c(1, 4)
  real, pointer :: q(:)
  integer(8) :: first = 1
  integer(2) :: last = 4
  integer :: ends(2) = [0, 2], i
  type(t) :: h
  type(empty) :: nothing
  a = 0; c = 1
  !$acc enter data copyin(a, nothing, renamed)
  !$omp target enter data map(to: a, nothing, renamed)
  a = 1
  !$acc update device(a(first:last), a(ends(1)), a(ubound(a, 1) - half(3):), a(5:4))
  !$omp target update to(a(first:last), a(ends(1)), a(ubound(a, 1) - half(3):), a(5:4))
  !$acc exit data copyout(a) delete(nothing, renamed)
  !$omp target exit data map(from: a) map(release: nothing, renamed)
  if (any(a /= [0, 0, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1])) stop 1
  allocate(q(-1:2), source=1.)
  call attributes(v, c, 5, q, h)
  if (any(v /= [4, 5, 6, 6]) .or. h%z(4) /= 4) stop 2
  !$acc data copyin(h%z)
  !$omp target data map(to: h%z)
  !$acc kernels
  !$omp target
  h%z = (7, 8)
  !$acc end kernels
  !$omp end target
  !$acc update self(h%z(2:3)%im)
  !$omp target update from(h%z(2:3)%im)
  !$acc end data
  !$omp end target data
  if (any(h%z /= [(1, 0), (2, 8), (3, 8), (4, 0)])) stop 3
  print '(a)', 'ok'
end program
