! Triad, dot, jacobi and stencil3d, each under a directive and as `do concurrent`, at the sizes of those programs.
! With -DUNIFIED there are no data directives.
module kernels
  use bench, only: dp
  implicit none
contains
  subroutine triad(concurrent, a, b, c, s)
    logical, intent(in) :: concurrent
    real(dp), intent(out) :: a(:)
    real(dp), intent(in) :: b(:), c(:), s
    integer :: i
    if (concurrent) then
      do concurrent (i = 1:size(a))
        a(i) = b(i) + s * c(i)
      end do
    else
      !$omp target teams distribute parallel do
      do i = 1, size(a)
        a(i) = b(i) + s * c(i)
      end do
    end if
  end subroutine

  real(dp) function dot(concurrent, a, b) result(total)
    logical, intent(in) :: concurrent
    real(dp), intent(in) :: a(:), b(:)
    integer :: i
    total = 0
    if (concurrent) then
      do concurrent (i = 1:size(a)) reduce(+: total)
        total = total + a(i) * b(i)
      end do
    else
      !$omp target teams distribute parallel do reduction(+: total)
      do i = 1, size(a)
        total = total + a(i) * b(i)
      end do
    end if
  end function

  subroutine jacobi(concurrent, n, u, unew, change)
    logical, intent(in) :: concurrent
    integer, intent(in) :: n
    real(dp), intent(in) :: u(n, n)
    real(dp), intent(inout) :: unew(n, n)
    real(dp), intent(out) :: change
    integer :: i, j
    change = 0
    if (concurrent) then
      ! The fastest index comes first here, and last in the stencil.
      do concurrent (i = 2:n - 1, j = 2:n - 1) reduce(max: change)
        unew(i, j) = 0.25_dp * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
        change = max(change, abs(unew(i, j) - u(i, j)))
      end do
    else
      !$omp target teams distribute parallel do collapse(2) reduction(max: change)
      do j = 2, n - 1
        do i = 2, n - 1
          unew(i, j) = 0.25_dp * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
          change = max(change, abs(unew(i, j) - u(i, j)))
        end do
      end do
    end if
  end subroutine

  subroutine stencil3d(concurrent, n, nz, u, unew)
    logical, intent(in) :: concurrent
    integer, intent(in) :: n, nz
    real(dp), intent(in) :: u(0:n + 1, 0:n + 1, 0:nz + 1)
    real(dp), intent(inout) :: unew(0:n + 1, 0:n + 1, 0:nz + 1)
    real(dp) :: around
    integer :: i, j, k
    if (concurrent) then
      do concurrent (k = 1:nz, j = 1:n, i = 1:n)
        around = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1)
        unew(i, j, k) = 0.4_dp * u(i, j, k) + 0.1_dp * around
      end do
    else
      !$omp target teams distribute parallel do collapse(3) private(around)
      do k = 1, nz
        do j = 1, n
          do i = 1, n
            around = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1)
            unew(i, j, k) = 0.4_dp * u(i, j, k) + 0.1_dp * around
          end do
        end do
      end do
    end if
  end subroutine
end module

program concurrent
  use bench
  use kernels
  implicit none
  character(*), parameter :: names(4) = [character(9) :: 'triad', 'dot', 'jacobi', 'stencil3d']
  real(dp), allocatable :: a(:), b(:), c(:), expected(:)
  real(dp) :: number, expected_number
  integer :: n, side, edge, depth, kernel, i

  call bench_init()
  n = merge(4096, 2**26, bench_small)
  side = merge(64, 8192, bench_small)
  edge = merge(14, 510, bench_small)
  depth = merge(14, 254, bench_small)
  allocate (a(n), b(n), c(n))
  do i = 1, n
    b(i) = bench_noise(i)
    c(i) = bench_noise(n + i)
  end do
  do kernel = 1, 4
    call measure(.false., trim(names(kernel)) // '_directive')
    expected = a
    expected_number = number
    call measure(.true., trim(names(kernel)) // '_concurrent')
    call bench_check(names(kernel), number, expected_number, 1e-10_dp)
    call bench_check(names(kernel), maxval(abs(a - expected)), 0._dp, 1e-14_dp)
  end do

contains

  subroutine measure(is_concurrent, name)
    logical, intent(in) :: is_concurrent
    character(*), intent(in) :: name
    type(bench_timer) :: t
    a = -1
    number = 0
#ifndef UNIFIED
    !$omp target enter data map(to: a, b, c)
#endif
    do while (bench_next(t))
      select case (kernel)
      case (1)
        call triad(is_concurrent, a, b, c, 0.4_dp)
      case (2)
        number = dot(is_concurrent, b, c)
      case (3)
        call jacobi(is_concurrent, side, b, a, number)
      case (4)
        call stencil3d(is_concurrent, edge, depth, b, a)
      end select
    end do
#ifndef UNIFIED
    !$omp target exit data map(from: a) map(release: b, c)
#endif
    call bench_report(name, t)
  end subroutine
end program
