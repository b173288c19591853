! flags: -fopenacc
! Gang loops of one region that read what earlier ones write. Those with the same iterations stay in one launch.
program main
  implicit none
  integer, parameter :: n = 700, levels = 5
  real(8) :: a(n, levels), b(n, levels), c(n), total
  total = 1
  call steps(n, levels, 2d0, a, b, c, total)
  if (c(1) /= 2 * (n + levels) + 1 .or. c(n) /= 2 * (1 + levels) + 1 .or. total /= 1 + n * levels + n) stop 1
  call transposed(40, a, b)
  if (b(40 * 2 + 1, 1) /= 6) stop 2
  print '(a)', 'ok'
contains
  subroutine steps(n, levels, factor, a, b, c, total)
    integer :: n, levels, i, level
    real(8) :: factor, a(n, levels), b(n, levels), c(n), total
    !$acc parallel create(a, b) copyout(c) reduction(+: total)
    !$acc loop seq
    do level = 1, levels
      !$acc loop gang(static: 1) vector
      do i = 1, n
        a(i, level) = i + level
      end do
    end do
    !$acc loop gang vector collapse(2) reduction(+: total)
    do level = 1, levels
      do i = 1, n
        b(i, level) = factor * a(n + 1 - i, level)
        total = total + 1
      end do
    end do
    !$acc loop gang vector
    do i = 1, n
      c(i) = b(i, levels)
    end do
    !$acc loop gang vector reduction(+: total)
    do i = 1, n
      c(i) = c(i) + 1
      total = total + 1
    end do
    !$acc end parallel
  end

  ! Alone, each of these nests would get its lanes along another index.
  subroutine transposed(n, a, b)
    integer :: n, i, j
    real(8) :: a(n, n), b(n, n)
    !$acc parallel
    !$acc loop gang(static: 1) vector collapse(2)
    do j = 1, n
      do i = 1, n
        a(i, j) = i * j
      end do
    end do
    !$acc loop gang(static: 1) vector collapse(2)
    do j = 1, n
      do i = 1, n
        b(j, i) = 2 * a(i, j)
      end do
    end do
    !$acc end parallel
  end
end
