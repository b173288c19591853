! flags: -fopenacc
! Not conforming: an argument is declared longer than what is passed, and runs into other data that is present.
subroutine fill(x, n)
  integer :: n, x(n, 3), i
  !$acc parallel loop default(present)
  do i = 1, n
    x(i, 1) = i
  end do
end subroutine
program main
  integer :: a(4, 4)
  a = 0
  !$acc data copy(a(:, 1:2)) copyin(a(1:2, 4))
  call fill(a(1, 2), 4)
  !$acc end data
  if (any(a(:, 2) /= [1, 2, 3, 4]) .or. sum(a) /= 10) stop 1
  print '(a)', 'ok'
end program
