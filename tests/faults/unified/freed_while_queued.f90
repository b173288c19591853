! flags: -fopenacc -foffload-memory=unified
! A procedure's automatic array is freed while its regions are still queued, and the host then allocates as much.
module work
  implicit none
contains
  subroutine step(a, n)
    integer, value :: n
    integer :: a(n), scratch(n), i, k
    !$acc data create(scratch)
    !$acc parallel loop async(1)
    do i = 1, n
      scratch(i) = 1
    end do
    !$acc parallel loop async(1) present(a)
    do i = 1, n
      do k = 1, 20000
        a(i) = mod(a(i) + scratch(mod(i + k, n) + 1), 1000003)
      end do
    end do
    !$acc end data
  end subroutine
end module

program main
  use work
  implicit none
  integer, allocatable :: a(:), other(:)
  integer :: round, k
  allocate (a(100), source=0)
  !$acc data copy(a)
  do round = 1, 3
    call step(a, size(a))
    allocate (other(100))
    do k = 1, 100000
      other = -k
      if (sum(other) /= -100 * k) stop 1
    end do
    deallocate (other)
  end do
  !$acc wait
  !$acc end data
  if (any(a /= 60000)) stop 2
  print '(a)', 'ok'
end program
