! flags: -fopenmp
! Deep copy through arrays, scalars, strings and polymorphic components; members mapped one by one; private copies.
module shapes
  implicit none
  type leaf
    integer :: tag = 0
    integer, allocatable :: v(:), s, unused(:, :)
    character(:), allocatable :: text
  end type
  type, extends(leaf) :: twig
    integer :: extra(3) = 0
  end type
  type tree
    integer :: n = 0, m = 0
    type(leaf) :: pair(2)
    type(twig), allocatable :: many(:)
    class(leaf), allocatable :: any
    integer, pointer :: view(:) => null()
  end type
  type link
    integer :: value
    type(link), allocatable :: next
  end type
contains
  subroutine grow(t)
    class(tree) :: t
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, 3
      t%many(i)%v = t%many(i)%v + t%pair(2)%s
    end do
  end subroutine
end module
program main
  use shapes
  implicit none
  type(tree) :: t
  type(link) :: list
  integer, target :: store(8)
  integer, allocatable :: own(:)
  integer :: i, total
  t%pair(2)%s = 5
  t%pair(1)%text = 'abc'
  allocate(t%many(3))
  allocate(twig :: t%any)
  t%any%v = [1, 2]
  do i = 1, 3
    allocate(t%many(i)%v(0:i), source=i)
  end do
  call grow(t)
  if (any(t%many(3)%v /= 8)) stop 1

  !$omp target enter data map(to: t)
  t%many(2)%v = -1
  t%pair(2)%s = 0
  !$omp target
  t%any%v(2) = t%many(2)%v(0) + t%pair(2)%s
  t%pair(1)%text(2:2) = 'x'
  if (allocated(t%many(1)%unused)) t%n = -1
  !$omp end target
  !$omp target update from(t%any)
  if (t%any%v(2) /= 12 .or. t%many(2)%v(0) /= -1) stop 2
  !$omp target update to(t%many(2)%v(1:2))
  !$omp target exit data map(from: t)
  if (any(t%many(2)%v /= [7, -1, -1]) .or. t%pair(1)%text /= 'axc' .or. t%n /= 0) stop 3

  store = 1
  t%view => store(2:8:3)
  t%n = 3
  t%m = 4
  !$omp target enter data map(to: t%n)
  !$omp target enter data map(to: t%m, store)
  t%n = 0
  !$omp target map(always, to: t%m)
  t%view(t%n) = t%m
  !$omp end target
  !$omp target exit data map(from: store) map(release: t%m, t%n)
  if (store(8) /= 4 .or. sum(store) /= 11 .or. t%n /= 0) stop 4

  list%value = 1
  allocate(list%next)
  allocate(list%next%next)
  list%next%value = 2
  list%next%next%value = 3
  own = [10, 20]
  !$omp target map(from: total) map(to: list) firstprivate(own)
  list%next%value = 5
  own(1) = 30
  total = list%next%value + list%next%next%value + sum(own)
  !$omp end target
  if (total /= 58 .or. list%next%value /= 2 .or. own(1) /= 10) stop 5

  !$omp target enter data map(iterator(k = 1:3:2), to: t%many(k)%v)
  t%many(3)%v = 0
  !$omp target exit data map(iterator(k = 1:3:2), from: t%many(k)%v)
  if (any(t%many(3)%v /= 8)) stop 6
  print '(a)', 'ok'
end program
