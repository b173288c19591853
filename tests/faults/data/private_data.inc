! Private copies of allocatables, pointers, derived types and associate names, beside mapped data.
program main
  implicit none
  type t
    real :: k(2)
    real, allocatable :: v(:)
  end type
  type(t) :: s
  real, allocatable :: work(:), first(:)
  real, allocatable, target :: a(:, :)
  real, pointer :: column(:), initial(:)
  integer :: i, j
  allocate(work(4), a(4, 6), s%v(4))
  first = [1, 2, 3, 4]; s%v = 2; s%k = 1; a = 0
  !$acc data copy(a)
  !$omp target data map(a)
  !$acc parallel loop gang private(work) firstprivate(first)
  !$omp target teams distribute private(work) firstprivate(first)
  do j = 1, 6
    work = first * j
    a(:, j) = work
  end do
  !$acc parallel loop private(column) firstprivate(s)
  !$omp target teams distribute parallel do private(column)
  do j = 1, 6
    column => a(:, j)
    column(1) = column(2) + s%v(1) + s%k(1)
  end do
  initial => a(:, 6)
  !$acc parallel loop firstprivate(initial)
  !$omp target teams distribute parallel do
  do i = 2, 4
    initial(i) = -1
  end do
  !$acc parallel loop gang firstprivate(first)
  !$omp target teams distribute firstprivate(first)
  do j = 1, 5
    first(1) = j
    a(4, j) = first(1) + first(4)
  end do
  !$acc end data
  !$omp end target data
  if (any(a(:, 2) /= [7, 4, 6, 6]) .or. any(a(:, 6) /= [15, -1, -1, -1]) .or. first(1) /= 1) stop 1
  print '(a)', 'ok'
end program
