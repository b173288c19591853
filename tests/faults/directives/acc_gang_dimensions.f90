! flags: -fopenacc
! A gang routine that a loop over another dimension of the gangs calls.
module columns
contains
  subroutine raise(a)
    !$acc routine gang(dim: 1)
    real :: a(:)
    !$acc loop gang(dim: 1)
    do i = 1, size(a)
      a(i) = a(i) + 1
    end do
  end subroutine
end module
program main
  use columns
  real :: a(8, 6)
  a = 0
  !$acc parallel num_gangs(4, 3)
  !$acc loop gang(dim: 2)
  do j = 1, 6
    call raise(a(:, j))
  end do
  !$acc end parallel
  !$acc parallel num_gangs(4, 3)
  !$acc loop gang(dim: 2)
  do j = 1, 6
    !$acc loop gang(dim: 1)
    do i = 1, 8
      a(i, j) = a(i, j) + j
    end do
  end do
  !$acc end parallel
  if (any(a /= spread([(j + 1, j = 1, 6)], 1, 8))) stop 1
  print '(a)', 'ok'
end program
