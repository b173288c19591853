! flags: -fopenacc -fstdpar
! A pure procedure's loop is a region when the host calls it, and a plain loop when the device does.
module vectors
  implicit none
contains
  pure subroutine scale(a, factor, total, last)
    real, intent(inout) :: a(:, :)
    real, intent(in) :: factor
    real, intent(out) :: total
    integer, intent(out) :: last
    real :: t
    integer :: i, j, k
    total = 0
    columns: do concurrent (j = 1:size(a, 2)) reduce(+: total)
      do concurrent (i = size(a, 1):1:-1) local(t)
        t = a(i, j) * factor
        a(i, j) = t
      end do
      do k = 1, size(a, 1)
        total = total + a(k, j)
      end do
      if (j == size(a, 2)) last = j
    end do columns
  end subroutine
end module
program main
  use vectors
  implicit none
  real :: a(10, 6, 4), totals(4)
  integer :: last(4), n
  a = 1
  !$acc data copy(a)
  call scale(a(:, :, 1), 2., totals(1), last(1))
  if (any(a /= 1)) stop 77
  if (totals(1) /= 120 .or. last(1) /= 6) stop 1
  do concurrent (n = 1:4)
    call scale(a(:, :, n), 3., totals(n), last(n))
  end do
  !$acc end data
  if (any(totals /= [360, 180, 180, 180]) .or. any(last /= 6) .or. a(1, 1, 1) /= 6) stop 2
  print '(a)', 'ok'
end program
