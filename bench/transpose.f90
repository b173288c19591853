! An out-of-place transpose: the two arrays disagree about the fast index.
module transposition
  use bench, only: dp
  implicit none
contains
  subroutine flip(m, n, a, b)
    integer, intent(in) :: m, n
    real(dp), intent(in) :: a(m, n)
    real(dp), intent(inout) :: b(n, m)
    integer :: i, j
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, m
        b(j, i) = a(i, j)
      end do
    end do
  end subroutine
end module

program transpose_matrix
  use bench
  use transposition
  implicit none
  real(dp), allocatable :: a(:, :), b(:, :)
  type(bench_timer) :: t
  integer :: m, n, i, j

  call bench_init()
  m = merge(67, 8192, bench_small)
  n = merge(45, 6144, bench_small)
  allocate (a(m, n), b(n, m))
  do j = 1, n
    do i = 1, m
      a(i, j) = bench_noise(i - 1 + m * (j - 1))
    end do
  end do
  b = poison

  !$omp target data map(to: a) map(tofrom: b)
  do while (bench_next(t))
    call flip(m, n, a, b)
  end do
  !$omp end target data

  do i = 1, m
    do j = 1, n
      call bench_check('transpose', b(j, i), bench_noise(i - 1 + m * (j - 1)), 0.0_dp)
    end do
  end do
  call bench_report('transpose', t)
end program
