! flags: -fopenmp
! Deep copy where components change between directives, in parents of every kind, and through routines.
module m
  implicit none
  type leaf
    real, allocatable :: v(:)
  contains
    procedure :: total
  end type
  type, extends(leaf) :: twig
    real, allocatable :: extra(:)
  end type
  type branch
    type(leaf), allocatable :: leaves(:, :)
    class(leaf), allocatable :: any(:)
  end type
contains
  real function total(self)
    !$omp declare target
    class(leaf) :: self
    total = sum(self%v)
  end function
  subroutine view(all, out)
    type(leaf) :: all(:)
    real :: out(:)
    integer :: i
    !$omp target teams distribute parallel do map(to: all) map(from: out)
    do i = 1, size(all)
      out(i) = total(all(i))
    end do
  end subroutine
  subroutine dynamic(x)
    class(leaf) :: x
    !$omp target map(x)
    select type (x)
    type is (twig)
      x%extra = x%extra + x%v
    end select
    !$omp end target
  end subroutine
end module
program main
  use m
  implicit none
  type(branch) :: b
  type(twig) :: t
  real :: out(3)
  integer :: i, j
  allocate(b%leaves(2, 3))
  do j = 1, 3
    do i = 1, 2
      allocate(b%leaves(i, j)%v(j), source=real(i))
    end do
  end do
  call view(b%leaves(2, 3:1:-1), out)
  if (any(out /= [6, 4, 2])) stop 1
  !$omp target enter data map(to: b)
  !$omp target exit data map(release: b%leaves(1, 1)%v)
  b%leaves(1, 1)%v = [5., 6.]
  !$omp target enter data map(to: b%leaves(1, 1)%v)
  !$omp target map(from: out)
  out(1) = sum(b%leaves(1, 1)%v)
  out(2) = b%leaves(2, 2)%total()
  b%leaves(2, 3)%v(3) = 9
  !$omp end target
  !$omp target update from(b)
  if (out(1) /= 11 .or. out(2) /= 4 .or. b%leaves(2, 3)%v(3) /= 9) stop 2
  !$omp target exit data map(delete: b)
  allocate(twig :: b%any(2))
  b%any(2)%v = [1.]
  !$omp target
  b%any(2)%v(1) = 4
  !$omp end target
  if (b%any(2)%v(1) /= 4) stop 3
  t%v = [1.]; t%extra = [2.]
  call dynamic(t)
  if (t%extra(1) /= 3) stop 4
  print '(a)', 'ok'
end program
