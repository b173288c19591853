! flags: -fopenacc
! Inner loops that would race on a number which they only update.
program main
  implicit none
  real :: a(64, 8), sums(8), sum
  integer :: i, j
  a = 1
  !$acc parallel loop gang private(sum)
  do j = 1, 8
    sum = j
    !$acc loop vector
    do i = 1, 64
      if (i > j) sum = sum + a(i, j)
    end do
    sums(j) = sum + dot(a(:, j))
  end do
  if (any(sums /= 128)) stop 1
  print '(a)', 'ok'
contains
  real function dot(x)
    !$acc routine vector
    real :: x(:), total
    integer :: i
    total = 0
    !$acc loop vector
    do i = 1, size(x)
      total = total + x(i)**2
    end do
    dot = total
  end function
end program
