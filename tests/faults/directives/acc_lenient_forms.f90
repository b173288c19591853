! flags: -fopenacc
! Forms that production codes contain, and that gfortran refuses.
module work
  integer, parameter :: n = 40
contains
  pure subroutine row_sums(row, total, parts)
    !$acc routine worker
    use iso_fortran_env, only: int32
    implicit none
    integer(int32), intent(in) :: row(n)
    integer, intent(out) :: total, parts(2)
    integer :: i, t
    total = 0; parts = 0
    !$ this line is no Fortran, and OpenMP is off
    !$acc loop worker vector private(t) reduction(+: total, parts)
    do i = 1, n
      t = row(i)
      total = total + t
      parts(mod(i, 2) + 1) = parts(mod(i, 2) + 1) + 1
    end do
    !$acc loop seq
    do i = 1, n
      if (row(i) > 0) exit
    end do
    total = total + i
  end subroutine
end module
program main
  use work
  implicit none
  integer :: a(n, 6), totals(6), parts(2, 6), i, j
  !$acc parallel loop gang vector(64) copyout(a)
  do concurrent (j = 1:6, i = 1:n)
    a(i, j) = max(0, i - j)
  end do
  !$acc end parallel
  !$acc parallel
  !$acc loop gang
  do j = 1, 6
    call row_sums(a(:, j), totals(j), parts(:, j))
    !$acc loop seq
    do while (totals(j) > 700)
      totals(j) = totals(j) - 700
    end do
  end do
  !$acc end loop
  !$acc end parallel
  if (any(totals /= [82, 44, 7, 671, 636, 602]) .or. any(parts /= 20)) stop 1
  !$acc kernels
  do concurrent (j = 1:6) local(i)
    i = 7 - j
    totals(parts(1, j) - 20 + i) = j
  end do
  !$acc end kernels
  if (any(totals /= [6, 5, 4, 3, 2, 1])) stop 2
  print '(a)', 'ok'
end program
