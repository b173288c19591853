! flags: -fopenacc
! Searches in kernels regions give the sequential results. A comment after a statement gives its verdict.
module searches
  implicit none
  type :: field
    real(8), allocatable :: new(:), old(:), grid(:, :)
  end type
contains
  subroutine vector(device, n, a, k, found, best)
    logical :: device, some, every
    integer :: n, k(n), found(7), i, place
    real(8) :: a(n), best
    place = 0
    !$acc kernels if(device)
    found(1) = maxloc(a, 1) ! independent
    found(2:2) = minloc(k) ! independent
    found(3) = minloc(a, 1, mask = k > 2) ! independent
    found(4) = maxloc(k, 1, back = .true.) ! independent
    some = any(a > 8) ! independent
    every = all(k < 4) ! independent
    do i = 1, n ! independent
      if (a(i) > best) then
        best = a(i)
        place = i
      end if
    end do
    !$acc end kernels
    found(5:7) = [place, merge(1, 0, some), merge(1, 0, every)]
  end

  subroutine matrix(device, a, found, best)
    logical :: device
    real(8) :: a(:, :), best
    integer :: found(6), i, j, row, column
    row = 0; column = 0
    !$acc kernels if(device)
    found(1:2) = maxloc(a) ! independent
    found(4:3:-1) = minloc(a(2:, ::2)) ! independent
    do j = 1, size(a, 2) ! independent
      do i = 1, size(a, 1)
        if (a(i, j) <= best) then
          best = a(i, j)
          row = i
          column = j
        end if
      end do
    end do
    !$acc end kernels
    found(5:6) = [row, column]
  end

  subroutine relax(x, least)
    class(field) :: x
    real(8) :: least
    !$acc kernels
    x%new(:) = 2 * x%old(:)
    least = minval(x%new)
    x%grid(:, :) = 1
    !$acc end kernels
  end

  ! An absent argument has no descriptor to read ahead of the test.
  subroutine shift(n, a, by, extra)
    integer :: n, i
    real(8) :: a(n)
    real(8), optional :: by
    real(8), allocatable, optional :: extra(:)
    !$acc kernels
    do i = 1, n
      if (present(by)) a(i) = a(i) + by
      if (present(extra)) a(i) = a(i) + extra(i)
    end do
    !$acc end kernels
  end
end

program main
  use searches
  use ieee_arithmetic
  implicit none
  integer, parameter :: sizes(*) = [0, 1, 77, 1200]
  real(8) :: a(1200), best(2)
  integer :: k(1200), found(7, 2), i, case, n, run
  type(field) :: x
  do case = 0, 11
    n = sizes(mod(case, 4) + 1)
    a = [(mod(i * 37, 11), i = 1, 1200)]
    k = [(mod(i * 13, 5), i = 1, 1200)]
    if (case >= 4) a(1::3) = ieee_value(a(1), ieee_quiet_nan)
    if (case >= 8) where (a == a) a = ieee_value(a(1), ieee_negative_inf)
    best = 3; found = 0
    do run = 1, 2
      call vector(run == 1, n, a, k, found(:, run), best(run))
    end do
    if (any(found(:, 1) /= found(:, 2)) .or. best(1) /= best(2)) stop 1
    do run = 1, 2
      call matrix(run == 1, reshape(a, [min(n, 7), n / 7]), found(:6, run), best(run))
    end do
    if (any(found(:, 1) /= found(:, 2)) .or. best(1) /= best(2)) stop 2
  end do
  x%old = [(i - 40, i = 1, 100)]
  allocate(x%new(100), x%grid(9, 9))
  call relax(x, best(1))
  if (best(1) /= -78 .or. x%new(100) /= 120 .or. sum(x%grid) /= 81) stop 3
  call shift(100, x%new)
  call shift(100, x%new, 1d0, x%old)
  if (x%new(100) /= 181) stop 4
  print '(a)', 'ok'
end
