! flags: -fopenmp -fopenacc
! Arrays that a contained procedure shares with its host can be private and reduced, in either of the two.
module shared_arrays
  implicit none
  integer, parameter :: n = 304
contains
  subroutine host(work)
    integer :: work(0:)
    integer, allocatable :: counts(:)
    integer :: rows(n), i
    allocate (counts(0:7), source=1)
    work = 5
    !$omp target teams distribute parallel do private(work)
    do i = 1, n
      work = i
      rows(i) = sum(work)
    end do
    if (any(rows /= [(8 * i, i = 1, n)]) .or. any(work /= 5)) error stop 'in the host'
    call contained()
  contains
    subroutine contained()
      integer :: i
      !$acc parallel loop private(work)
      do i = 1, n
        work = 2 * i
        rows(i) = sum(work)
      end do
      if (any(rows /= [(16 * i, i = 1, n)]) .or. any(work /= 5)) error stop 'private'
      !$omp target teams distribute parallel do firstprivate(work)
      do i = 1, n
        work(0) = i
        rows(i) = work(0) * work(7)
      end do
      if (any(rows /= [(5 * i, i = 1, n)]) .or. any(work /= 5)) error stop 'firstprivate'
      !$omp target teams distribute parallel do reduction(+: work)
      do i = 1, n
        work(mod(i, 8)) = work(mod(i, 8)) + 1
      end do
      if (any(work /= 5 + n / 8)) error stop 'reduction'
      !$acc parallel loop reduction(+: counts)
      do i = 1, n
        counts(mod(i, 8)) = counts(mod(i, 8)) + 1
      end do
      if (any(counts /= 1 + n / 8)) error stop 'allocatable'
    end subroutine
  end subroutine
end module

program main
  use shared_arrays
  integer :: room(16)
  call host(room(1:16:2))
  print '(a)', 'ok'
end program
