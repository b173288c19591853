! flags: -fopenacc
! Products that are large enough to be tiled, as OpenACC programs write them.
program tiled_products
  implicit none
  integer, parameter :: m = 517, n = 523, depth = 18
  double precision :: a(m, depth), b(depth, n), c(m, n)
  integer :: i

  a = reshape([(mod(i * 37, 101), i = 1, size(a))], shape(a))
  b = reshape([(mod(i * 41, 103), i = 1, size(b))], shape(b))
  call in_parallel(a, b, c)
  if (any(c /= matmul(a, b))) error stop 1
  call in_kernels(a, b, c)
  if (any(c /= 2 * matmul(a, b))) error stop 2
  print '(a)', 'ok'
contains
  subroutine in_parallel(a, b, c)
    double precision :: a(:, :), b(:, :), c(:, :), total
    integer :: i, j, k
    !$acc parallel loop tile(32, 4) vector_length(64) private(total)
    do j = 1, size(c, 2)
      do i = 1, size(c, 1)
        total = 0
        !$acc loop seq
        do k = 1, size(a, 2)
          !$acc cache(b(k, j))
          total = total + a(i, k) * b(k, j)
        end do
        c(i, j) = total
      end do
    end do
  end subroutine

  subroutine in_kernels(a, b, c)
    double precision :: a(m, depth), b(depth, n), c(m, n)
    integer :: i, j, k
    !$acc kernels
    do j = 1, n
      do i = 1, m
        do k = 1, depth
          c(i, j) = c(i, j) + a(i, k) * b(k, j)
        end do
      end do
    end do
    !$acc end kernels
  end subroutine
end program
