! A region maps its arguments both ways by default, also those that are constants in read-only memory.
! { dg-options "-fopenacc" }
program constants
  implicit none
  integer :: i
  integer, parameter :: small(3) = [4, 5, 6], large(20000) = [(i, i = 1, 20000)]
  if (total(small, 3, 2.0) /= 30) error stop 1
  if (total(large, 20000, 1.0) /= 200010000) error stop 2
contains
  integer function total(values, n, factor)
    integer :: n, values(n), k
    real :: factor
    total = 0
    !$acc kernels
    ! The compiler cannot know that this never writes.
    if (n < 0) values(1) = 0
    do k = 1, n
      total = total + values(k) * nint(factor)
    end do
    !$acc end kernels
  end function
end program
