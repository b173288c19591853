! Strings, function results, assumed ranks, polymorphic arrays, common blocks and remapped pointers.
module m
  use iso_c_binding
  implicit none
  type a_type
    integer :: k = 1
  end type
  type, extends(a_type) :: b_type
    real(8) :: extra(2) = 7
  end type
contains
  function made(n) result(r)
    integer, intent(in) :: n
    integer, allocatable :: r(:)
    integer :: i
    allocate(r(n))
    !$acc parallel loop copyout(r)
    !$omp target teams distribute parallel do map(from: r)
    do i = 1, n
      r(i) = i
    end do
  end function
  function shaped(n)
    integer, intent(in) :: n
    integer :: shaped(n), i
    !$acc parallel loop copyout(shaped)
    !$omp target teams distribute parallel do map(from: shaped)
    do i = 1, n
      shaped(i) = -i
    end do
  end function
  real function total(x)
    real :: x(:)
    integer :: i
    total = 0
    !$acc parallel loop reduction(+: total) copy(total)
    !$omp target teams distribute parallel do reduction(+: total) map(total)
    do i = 1, size(x)
      total = total + x(i)
    end do
  end function
  subroutine strings(one, many)
    character(*) :: one, many(:)
    character(:), allocatable :: deferred
    deferred = 'xyz'
    !$acc serial copy(one)
    !$omp target map(one)
    one(1:1) = deferred(3:3)
    many(2)(2:2) = deferred(2:2)
    !$acc end serial
    !$omp end target
  end subroutine
  subroutine polymorphic(all)
    class(a_type) :: all(:)
    integer :: i
    !$acc parallel loop
    !$omp target teams distribute parallel do
    do i = 1, size(all)
      all(i)%k = all(i)%k + i
    end do
    !$acc parallel loop copy(all)
    !$omp target teams distribute parallel do map(all)
    do i = 1, size(all)
      all(i)%k = 2 * all(i)%k
    end do
  end subroutine
  subroutine send(x)
    real :: x(..)
    !$acc enter data copyin(x)
    !$omp target enter data map(to: x)
  end subroutine
  subroutine fetch(x)
    real :: x(..)
    !$acc exit data copyout(x)
    !$omp target exit data map(from: x)
  end subroutine
  subroutine by_value(k, z, out)
    integer, value :: k
    complex, value :: z
    complex :: out
    !$acc serial copyin(k, z) copyout(out)
    !$omp target map(to: k, z) map(from: out)
    out = k * z
    !$acc end serial
    !$omp end target
  end subroutine
end module
program main
  use m
  implicit none
  character(3) :: one, many(2)
  type(b_type) :: all(3)
  class(a_type), allocatable :: dynamic(:)
  real, target :: flat(12)
  real, pointer :: square(:, :), from_c(:)
  integer :: first(4), second(4), i
  integer, parameter :: constant(4) = [4, 3, 2, 1]
  complex :: z
  common /block/ first, second
  if (any(made(3) /= [1, 2, 3]) .or. any(shaped(2) /= [-1, -2]) .or. total([1., 2.]) /= 3) stop 1
  one = 'abc'; many = 'def'
  call strings(one, many)
  if (one /= 'zbc' .or. many(2) /= 'dyf') stop 2
  call polymorphic(all)
  if (any(all%k /= [4, 6, 8]) .or. all(3)%extra(2) /= 7) stop 3
  allocate(dynamic, source=all)
  !$acc parallel loop
  !$omp target teams distribute parallel do
  do i = 1, 3
    dynamic(i)%k = dynamic(i)%k + 1
  end do
  if (any(dynamic%k /= [5, 7, 9])) stop 4
  flat = 1
  square(0:2, 1:4) => flat
  call c_f_pointer(c_loc(flat(5)), from_c, [4])
  call send(square)
  flat = 0
  !$acc parallel loop present(square, from_c)
  !$omp target teams distribute parallel do
  do i = 1, 4
    square(0, i) = square(0, i) + i
    if (i == 1) from_c(1) = 9
  end do
  call fetch(flat)
  if (any(flat /= [2, 1, 1, 3, 9, 1, 4, 1, 1, 5, 1, 1])) stop 5
  first = 2
  !$acc parallel loop copyin(first, constant) copyout(second(2:3))
  !$omp target teams distribute parallel do map(to: first) map(from: second(2:3))
  do i = 2, 3
    second(i) = first(i) * constant(i)
  end do
  if (any(second /= [0, 6, 4, 0])) stop 6
  call by_value(2, (1., 2.), z)
  if (z /= (2., 4.)) stop 7
  print '(a)', 'ok'
end program
