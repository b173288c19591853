! flags: -fopenacc
! `routine(name)` away from the procedure's definition, and a section in `private`.
module m
  implicit none
  !$acc routine(fill) vector
contains
  subroutine fill(v, value)
    implicit none
    integer :: v(8), value, i
    !$acc loop vector
    do i = 1, 8
      v(i) = value
    end do
  end subroutine
end module
subroutine negate(n)
  !$acc routine seq
  n = -n
end subroutine
program main
  use m
  implicit none
  !$acc routine(negate) seq
  integer :: a(5), work(8), j
  !$acc parallel loop gang private(work(1:8)) copyout(a)
  do j = 1, 5
    call fill(work, j)
    a(j) = sum(work)
    call negate(a(j))
  end do
  if (any(a /= -8 * [1, 2, 3, 4, 5])) stop 1
  print '(a)', 'ok'
end program
