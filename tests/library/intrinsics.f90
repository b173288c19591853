! Powers, array packing and the intrinsics that call libgfortran give the host's values.
! { dg-additional-options "-fno-frontend-optimize" }
module subjects
  implicit none
  type journal
    integer :: count = 0
    integer :: check(2000) = 0
    real(8) :: value(2000) = 0
  end type
  type pair
    integer(2) :: key
    real :: weight
  end type
contains
  subroutine reals(j, check, values)
    !$omp declare target
    type(journal), intent(inout) :: j
    integer, value :: check
    real(8), intent(in) :: values(:)
    j%check(j%count + 1:j%count + size(values) + 1) = check
    j%value(j%count + 1) = size(values)
    j%value(j%count + 2:j%count + size(values) + 1) = values
    j%count = j%count + size(values) + 1
  end subroutine

  subroutine integers(j, check, values)
    !$omp declare target
    type(journal), intent(inout) :: j
    integer, value :: check
    integer, intent(in) :: values(:)
    call reals(j, check, real(values, 8))
  end subroutine

  subroutine matrix(j, check, values)
    !$omp declare target
    type(journal), intent(inout) :: j
    integer, value :: check
    real(8), intent(in) :: values(:, :)
    integer :: column
    do column = 1, size(values, 2)
      call reals(j, check, values(:, column))
    end do
  end subroutine

  subroutine scalars(j, two)
    !$omp declare target
    type(journal), intent(inout) :: j
    integer, value :: two
    complex(8) :: z
    real(8) :: x
    x = 0.55d0 * two
    z = cmplx(x, -two, 8)**(two + 3) + cmplx(two, 1, 8)**(-int(two, 8))
    call reals(j, 1, [x**(5 * two), x**(-two), x**int(3 * two, 8), real(real(two)**(-two), 8), z%re, z%im])
    call integers(j, 2, [3**two, (1 - two)**(-3), two**(-two), (two + 1)**(9 * two), int(7_8**(5 * two) / 9)])
    call integers(j, 3, [ishftc(77, two, 7), ishftc(77, -two, 5), selected_int_kind(5 * two), &
                         selected_real_kind(5 * two), selected_real_kind(50 * two)])
    call reals(j, 4, [erfc_scaled(x), bessel_jn(two, x), gamma(x), spacing(x), nearest(x, 1d0), fraction(x), &
                      scale(x, two), modulo(-x, 0.3d0), set_exponent(x, two), hypot(x, x)])
    call reals(j, 5, [sind(400 * x), cosd(x), tand(30 * x), bessel_jn(0, two, x), bessel_yn(1, two, x)])
  end subroutine

  subroutine special_values(j)
    use ieee_arithmetic
    !$omp declare target
    type(journal), intent(inout) :: j
    type(ieee_class_type) :: classes(6)
    real(8) :: x, draws(400)
    real :: y
    integer :: i
    classes = [ieee_quiet_nan, ieee_negative_inf, ieee_positive_inf, ieee_negative_zero, ieee_negative_denormal, &
               ieee_positive_normal]
    do i = 1, size(classes)
      x = ieee_value(x, classes(i))
      y = ieee_value(y, classes(i))
      call integers(j, 6, merge(1, 0, [ieee_class(x) == classes(i), ieee_class(y) /= classes(i), ieee_is_nan(x), &
                                       ieee_is_finite(y), x < 0, y > 0]))
    end do
    call random_number(draws)
    call random_number(y)
    call integers(j, 7, merge(1, 0, [minval(draws) >= 0, maxval(draws) < 1, abs(sum(draws) - 200) < 50, &
                                     count(draws == draws(1)) == 1, y >= 0 .and. y < 1]))
  end subroutine

  subroutine reductions(j, a, n, two)
    !$omp declare target
    type(journal), intent(inout) :: j
    real(8), intent(in) :: a(:, :)
    integer, intent(in) :: n(:, :)
    integer, value :: two
    integer :: dim
    do dim = 1, two
      call reals(j, 10, sum(a, dim))
      call reals(j, 11, product(a, dim, n > 0))
      call reals(j, 12, maxval(a, dim, n > 3))
      call reals(j, 13, real(minval(real(a), dim, two == 2), 8))
      call reals(j, 14, norm2(a, dim))
      call reals(j, 15, aimag(sum(cmplx(n, a, 8), dim)))
      call integers(j, 16, sum(n, dim, two == 3) + minval(n, dim) + 10 * int(maxval(int(n, 1), dim)))
      call integers(j, 17, iall(n, dim) + 100 * iany(n, dim) + 10000 * iparity(n, dim))
      call integers(j, 18, count(n > 0, dim))
      call integers(j, 19, merge(1, 0, any(n > 3, dim)) + merge(2, 0, all(n > -4, dim)) + merge(4, 0, parity(n > 0, dim)))
      call integers(j, 20, maxloc(a, dim) + 10 * minloc(n, dim, n > 0) + 100 * maxloc(n / 3, dim, back=.true.))
      call integers(j, 21, findloc(n / 3, 0, dim) + 10 * findloc(n / 3, 0, dim, a > 0, back=.true.))
    end do
    call integers(j, 22, [maxloc(a), minloc(n, a > 0), maxloc(n / 3, back=.true.), minloc(a, a > 99)])
    call integers(j, 23, [findloc(n, n(2, 2)), findloc(a, 99d0)])
  end subroutine

  subroutine rearrangements(j, a, n, two)
    !$omp declare target
    type(journal), intent(inout) :: j
    real(8), intent(in) :: a(:, :)
    integer, intent(in) :: n(:, :)
    integer, value :: two
    type(pair) :: pairs(3)
    call matrix(j, 30, reshape(a, [two, 7], pad=[1d0, 2d0], order=[two, 1]))
    call matrix(j, 31, spread(a(:, 1), two, 3))
    call reals(j, 32, spread(a(1, 1), 1, two))
    call integers(j, 33, pack(n, a > 0))
    call reals(j, 34, pack(a(:, 1), n(:, 1) > 0, a(1, :)))
    call matrix(j, 35, unpack(pack(a, .true.), n > 0, -a))
    call matrix(j, 36, cshift(a, -two, two))
    call matrix(j, 37, cshift(a, n(1, :)))
    call matrix(j, 38, eoshift(a, two - 1) + cshift(a, int(two, 1)))
    call matrix(j, 39, eoshift(a, n(:, 2) / 2, a(:, 1), two))
    call matrix(j, 40, matmul(a, transpose(a)))
    call integers(j, 41, [matmul(n, n(1, :)), matmul(n(:, 1), n)])
    pairs = cshift([pair(1, 0.5), pair(2, 1.5), pair(3, two)], two)
    call reals(j, 42, real(pairs%key * pairs%weight, 8))
  end subroutine

  subroutine add_positions(count, x)
    !$omp declare target
    integer, value :: count
    real(8), intent(inout) :: x(count)
    integer :: i
    x = x + [(i, i = 1, count)]
  end subroutine

  subroutine temporaries(j, a, two)
    !$omp declare target
    type(journal), intent(inout) :: j
    real(8), intent(inout), target :: a(:, :)
    integer, value :: two
    real(8) :: automatic(two, size(a, 2))
    real(8), allocatable :: grown(:)
    real(8), pointer :: row(:)
    call add_positions(size(a), a)
    a = a(size(a, 1):1:-1, :)
    automatic = a(:two, :)
    call matrix(j, 50, automatic)
    grown = a(1, :)
    grown = [grown, a(:, two)]
    call reals(j, 51, grown)
    row => a(two, :)
    call integers(j, 52, merge(1, 0, [associated(row, a(2, :)), associated(row, a(2, ::2)), is_contiguous(row)]))
  end subroutine
end module

program main
  use subjects
  implicit none
  type(journal) :: host, device
  integer :: i

  call run(host, .false., command_argument_count() + 2)
  call run(device, .true., command_argument_count() + 2)
  do i = 1, host%count
    if (abs(device%value(i) - host%value(i)) <= 1d-14 * abs(host%value(i))) cycle
    print *, 'check', host%check(i), 'gives', device%value(i), 'but on the host', host%value(i)
    stop 1
  end do
  if (device%count /= host%count) stop 2

contains
  subroutine run(j, on_device, two)
    type(journal), intent(inout) :: j
    logical, value :: on_device
    integer, value :: two
    real(8) :: a(6, 4)
    integer :: n(3, 8), i
    a = reshape([(mod(i * 37, 23) / 4d0 - 2, i = 1, 24)], shape(a))
    n = reshape([(mod(i * 7, 11) - 5, i = 1, 24)], shape(n))
    !$omp target if(on_device) map(j)
    call scalars(j, two)
    call special_values(j)
    call reductions(j, a(::2, :), n(:, 8:1:-2), two)
    call rearrangements(j, a(::2, :), n(:, 8:1:-2), two)
    call temporaries(j, a(::2, :), two)
    !$omp end target
  end subroutine
end program
