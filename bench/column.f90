! Implicit vertical diffusion: a tridiagonal solve in every column, with two
! private work arrays.
module vertical
  use bench, only: dp
  implicit none
  integer, parameter :: levels = 32
contains
  subroutine diffuse(nx, ny, kappa, q, qnew)
    integer, intent(in) :: nx, ny
    real(dp), intent(in) :: kappa(nx, ny, levels), q(nx, ny, levels)
    real(dp), intent(inout) :: qnew(nx, ny, levels)
    real(dp) :: c(levels), d(levels), pivot
    integer :: i, j, k
    !$omp target teams distribute parallel do collapse(2) private(c, d, pivot, k)
    do j = 1, ny
      do i = 1, nx
        pivot = 1 / (1 + 2 * kappa(i, j, 1))
        c(1) = kappa(i, j, 1) * pivot
        d(1) = q(i, j, 1) * pivot
        do k = 2, levels
          pivot = 1 / (1 + kappa(i, j, k) * (2 - c(k - 1)))
          c(k) = kappa(i, j, k) * pivot
          d(k) = (q(i, j, k) + kappa(i, j, k) * d(k - 1)) * pivot
        end do
        do k = levels - 1, 1, -1
          d(k) = d(k) + c(k) * d(k + 1)
        end do
        do k = 1, levels
          qnew(i, j, k) = d(k)
        end do
      end do
    end do
  end subroutine
end module

program column
  use bench
  use vertical
  implicit none
  real(dp), allocatable :: kappa(:, :, :), q(:, :, :), qnew(:, :, :)
  real(dp) :: around
  type(bench_timer) :: t
  integer :: nx, ny, i, j, k, at

  call bench_init()
  nx = merge(13, 1024, bench_small)
  ny = merge(11, 1024, bench_small)
  allocate (kappa(nx, ny, levels), q(nx, ny, levels), qnew(nx, ny, levels))
  do k = 1, levels
    do j = 1, ny
      do i = 1, nx
        at = i - 1 + nx * (j - 1 + ny * (k - 1))
        kappa(i, j, k) = bench_noise(2 * at)
        q(i, j, k) = bench_noise(2 * at + 1)
      end do
    end do
  end do
  qnew = poison

  !$omp target data map(to: kappa, q) map(tofrom: qnew)
  do while (bench_next(t))
    call diffuse(nx, ny, kappa, q, qnew)
  end do
  !$omp end target data

  do k = 1, levels
    do j = 1, ny
      do i = 1, nx
        around = 0
        if (k > 1) around = around + qnew(i, j, k - 1)
        if (k < levels) around = around + qnew(i, j, k + 1)
        call bench_check('column', qnew(i, j, k) + kappa(i, j, k) * (2 * qnew(i, j, k) - around), q(i, j, k), 1e-13_dp)
      end do
    end do
  end do
  call bench_report('column', t)
end program
