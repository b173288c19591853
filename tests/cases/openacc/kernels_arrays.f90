! flags: -fopenacc
! Loops and array assignments in kernels regions give the sequential results. A comment after one gives its verdict.
module sweeps
  implicit none
  integer, parameter :: n = 36
contains
  subroutine explicit_shape(device, m, a, b, total)
    logical :: device
    integer :: m, i, j
    real(8) :: a(m, m), b(m, m), total, t
    !$acc kernels if(device)
    do j = 2, m - 1 ! tested
      do i = 2, m - 1 ! tested
        t = a(i - 1, j) + a(i + 1, j)
        b(i, j) = t + a(i, j - 1) + a(i, j + 1)
        total = total + t
      end do
    end do
    do j = 2, m ! serial: writes to `a` is read
      do i = 1, m ! tested
        a(i, j) = a(i, j - 1) + b(i, j)
      end do
    end do
    do j = m, 1, -2 ! tested
      do i = 2, m ! serial: writes to `b` is read
        b(i, j) = b(i - 1, j) + 1
      end do
    end do
    !$acc end kernels
    total = total + t + i + j
  end subroutine

  subroutine assumed_shape(device, a, b, total, absent)
    logical :: device
    real(8) :: a(:, :), b(:, :), total
    real(8), optional :: absent(:)
    integer :: i
    !$acc kernels if(device)
    a = a + 2 * b ! tested
    total = total + sum(a) ! independent
    total = total + maxval(abs(a - b), mask=b > 3) ! independent
    total = total + minval(a) ! independent
    total = total + maxval(a(:, 2:1)) / huge(total)
    do i = 1, size(a, 2) ! tested
      a(1:3, i) = [b(3, i), 2 * b(2, i), b(1, i)]
    end do
    b(:, 1) = b(:, 2) ! tested
    a(2:, 3) = a(:size(a, 1) - 1, 3) ! tested
    do i = 1, size(a, 1) ! tested
      if (present(absent)) a(i, 1) = absent(i)
      a(i, 1) = a(i, 1) + 1
    end do
    !$acc end kernels
  end subroutine

  subroutine allocatables(device, a, b, total)
    logical :: device
    real(8), allocatable :: a(:, :), b(:, :)
    real(8) :: total, largest
    integer :: i, j, k
    largest = 0
    !$acc kernels if(device)
    do j = 1, n ! tested
      do i = 1, n ! tested
        do k = 1, n
          b(i, j) = b(i, j) + min(a(i, k), 5d0) * min(a(k, j), 3d0)
        end do
        largest = max(largest, b(i, j))
      end do
    end do
    !$acc loop independent
    do j = 1, n
      !$acc loop independent private(i, j)
      do i = 1, n
        a(i, j) = a(i, j) + j
      end do
    end do
    !$acc end kernels
    total = total + largest
  end subroutine
end module

program main
  use openacc
  use sweeps
  implicit none
  real(8), allocatable :: a(:, :), b(:, :), want_a(:, :), want_b(:, :)
  real(8) :: total, want_total
  integer :: i

  a = reshape([(mod(7 * i, 23), i = 1, n * n)], [n, n])
  b = reshape([(mod(5 * i, 19), i = 1, n * n)], [n, n])
  total = 1
  want_a = a
  want_b = b
  want_total = total
  call explicit_shape(.false., n, want_a, want_b, want_total)
  call explicit_shape(.true., n, a, b, total)
  call check(1)
  call assumed_shape(.false., want_a, want_b, want_total)
  call assumed_shape(.true., a, b, total)
  call check(2)
  want_b = b + matmul(min(a, 5d0), min(a, 3d0))
  want_a = a + spread([(i, i = 1, n)], 1, n)
  want_total = total + maxval(want_b)
  call allocatables(.true., a, b, total)
  call check(3)
  if (acc_get_device_type() == acc_device_host) stop 77
  print '(a)', 'ok'
contains
  subroutine check(code)
    integer :: code
    if (any(a /= want_a) .or. any(b /= want_b) .or. total /= want_total) stop code
  end subroutine
end program
