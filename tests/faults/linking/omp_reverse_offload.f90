! flags: -fopenmp
! The host does for a region what the device cannot, on arrays with descriptors and on sections.
program reverse
  implicit none
  !$omp requires reverse_offload
  real(8), allocatable :: field(:, :)
  integer :: wrong
  allocate (field(3, 4), source=1d0)
  wrong = 0
  !$omp target map(field, wrong)
  call work(field, size(field, 2), wrong)
  field(2, 2) = 7
  !$omp target device(ancestor: 1) map(always, tofrom: field)
  field(3, 4) = sum(field)
  !$omp end target
  !$omp end target
  if (wrong /= 0) error stop wrong
  if (field(3, 4) /= 59) error stop 9
  print '(a)', 'ok'
contains
  subroutine work(a, n, wrong)
    !$omp declare target
    real(8) :: a(:, :)
    integer :: n, wrong, numbers(6), part(10)
    integer, allocatable :: own(:)
    character(8) :: text
    text = '12 30'
    numbers = 0
    part = 1
    allocate (own(-1:n))
    own = 2
    !$omp target device(ancestor: 1) map(numbers(1:2), part(4:6), own) firstprivate(text, n)
    read (text, *) numbers(1:2)
    part(5) = n
    own(n) = lbound(own, 1)
    !$omp end target
    if (any(numbers /= [12, 30, 0, 0, 0, 0]) .or. sum(part) /= 13) wrong = 1
    if (any(own /= [2, 2, 2, 2, 2, -1])) wrong = 2
    a(1, 1) = sum(numbers)
  end subroutine
end program
