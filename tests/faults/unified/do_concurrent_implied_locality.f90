! flags: -fstdpar
! Variables with no stated locality: temporaries, scratch arrays, a value that one iteration finds, and arguments.
module helpers
  implicit none
  type point
    real :: x, y
  end type
  real :: module_temporary
  integer :: module_result
contains
  pure subroutine split(v, low, high)
    integer, intent(in) :: v
    integer, intent(out) :: low, high(2)
    low = mod(v, 10)
    high = [v / 10, v / 100]
  end subroutine

  subroutine search(a, n, wanted, found)
    integer, intent(in) :: n, wanted
    integer, intent(inout) :: a(n), found
    integer :: i
    do concurrent (i = 1:n)
      if (a(i) == wanted) then
        found = i
        a(i) = -found
      end if
    end do
  end subroutine
end module

program main
  use helpers
  implicit none
  integer, parameter :: n = 700
  integer :: a(n), b(n), i, j, k, t, scratch(3), low, high(2), place, unchanged, grid(20, 30), row(30)
  type(point) :: p, points(n)
  logical :: flag

  a = [(i, i = 1, n)]
  i = -5
  do concurrent (i = 1:n)
    t = 2 * a(i)
    do k = 1, 3
      scratch(k) = t + k
    end do
    module_temporary = scratch(1)
    b(i) = sum(scratch) + int(module_temporary)
  end do
  if (any(b /= 8 * a + 7) .or. i /= -5) stop 1

  place = 0; flag = .false.
  do concurrent (i = 1:n)
    if (a(i) == 333) place = i
    if (a(i) == 444) module_result = i
    if (a(i) == 555) flag = .true.
  end do
  if (place /= 333 .or. module_result /= 444 .or. .not. flag) stop 2

  do concurrent (i = 1:n)
    call split(a(i), low, high)
    b(i) = low + high(1) + high(2)
  end do
  if (any(b /= mod(a, 10) + a / 10 + a / 100)) stop 3

  points = point(1, 2)
  do concurrent (i = n:1:-1)
    p = points(i)
    p%x = p%x + i
    points(i) = point(p%y, p%x)
  end do
  if (any(points%y /= a + 1) .or. any(points%x /= 2)) stop 4

  unchanged = 7
  do concurrent (i = 1:n)
    if (a(i) < 0) unchanged = 0
    b(i) = unchanged
  end do
  if (any(b /= 7) .or. unchanged /= 7) stop 5

  b = a
  call search(b, n, 123, place)
  if (place /= 123 .or. b(123) /= -123) stop 6

  row = 0
  do concurrent (i = 1:20, j = 1:30)
    if (i == 1) row(j) = row(j) + j
    k = (j - 1) * 20 + i
    b(k) = k
    grid(i, j) = b(k)
  end do
  if (any(row /= a(:30)) .or. any(reshape(grid, [600]) /= a(:600))) stop 7
  print '(a)', 'ok'
end program
