! flags: -fopenmp
! A `declare target` allocatable is on the device from its allocation, however that happens, and may still be mapped.
module fields
  implicit none
  integer, allocatable :: a(:), b(:), scalar
  !$omp declare target(a, b, scalar)
contains
  subroutine fill(value)
    !$omp declare target
    integer, value :: value
    a = value
  end subroutine
  subroutine make(array, n)
    integer, allocatable :: array(:)
    integer :: n
    allocate(array(n))
  end subroutine
end module
program main
  use fields
  implicit none
  integer :: n, total
  do n = 10, 30, 10
    call make(a, n)
    !$omp target
    call fill(n)
    !$omp end target
    call move_alloc(a, b)
    !$omp target map(from: total)
    total = sum(b)
    if (allocated(a)) total = -1
    !$omp end target
    if (total /= n * n) stop 1
    deallocate(b)
  end do
  a = [1, 2, 3]
  scalar = 4
  !$omp target enter data map(to: a, scalar)
  !$omp target
  a = a + scalar
  !$omp end target
  !$omp target exit data map(from: a)
  if (any(a /= [5, 6, 7])) stop 2
  print '(a)', 'ok'
end program
