! Components are named while their parent is not: the region gets the parent's scalars, and the components' targets.
module m
  implicit none
  type inner
    real(8), allocatable :: w(:)
    real(8) :: table(3) = 2
  end type
  type t
    integer :: n = 4
    real(8) :: total = 0
    real(8), allocatable :: a(:), huge(:)
    real(8), pointer :: p(:, :)
    type(inner) :: in
    type(inner), allocatable :: many(:)
    procedure(), pointer, nopass :: callback => null()
    character(8) :: name = 'x'
  end type
contains
  subroutine work(s, k)
    type(t) :: s
    integer :: k, i
    !$acc parallel loop present(s%a, s%p, s%many(k)%w)
    !$omp target teams distribute parallel do
    do i = 1, s%n
      s%a(i) = s%a(i) + s%p(2, i) + s%in%table(2) + s%many(k)%w(i)
    end do
  end subroutine
end module
program main
  use m
  implicit none
  type(t) :: s
  integer :: i
  allocate(s%many(2))
  allocate(s%a(4), s%p(2, 4), s%huge(10), s%in%w(4), s%many(2)%w(4), source=1d0)
  !$acc data copy(s%a) copyin(s%p, s%many(2)%w)
  !$omp target data map(s%a) map(to: s%p, s%many(2)%w)
  s%a = 0; s%p = 0; s%many(2)%w = 0
  call work(s, 2)
  s%n = 2
  call work(s, 2)
  !$acc end data
  !$omp end target data
  if (any(s%a /= [9, 9, 5, 5])) stop 1
  !$acc parallel loop copy(s%in%table) copyout(s%in%w(2:3))
  !$omp target teams distribute parallel do map(s%in%table) map(from: s%in%w(2:3))
  do i = 2, 3
    s%in%table(i) = i
    s%in%w(i) = -i
  end do
  if (any(s%in%table /= [2, 2, 3]) .or. any(s%in%w /= [1, -2, -3, 1])) stop 2
  !$acc kernels
  !$omp target
  s%total = sum(s%a) + s%many(2)%w(1)
  s%name(2:2) = 'y'
  s%huge(:) = 3
  !$acc end kernels
  !$omp end target
  if (s%total /= 28 .or. s%name /= 'xy' .or. any(s%huge /= 3)) stop 3
  print '(a)', 'ok'
end program
