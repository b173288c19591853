! flags: -fopenmp -foffload-memory=unified
! What one region allocates, the next finds, as long as a data directive holds the descriptor.
program main
  implicit none
  integer, allocatable :: scratch(:)
  integer :: total
  !$omp target data map(to: scratch)
  !$omp target map(to: scratch)
  allocate (scratch(10), source=3)
  !$omp end target
  !$omp target map(to: scratch) map(from: total)
  total = sum(scratch)
  deallocate (scratch)
  !$omp end target
  !$omp end target data
  if (total /= 30 .or. allocated(scratch)) stop 1
  print '(a)', 'ok'
end program
