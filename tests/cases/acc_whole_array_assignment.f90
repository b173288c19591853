! flags: -fopenacc
! Assignments to allocatable arrays, which may have to allocate them first, and choices among a region's loops.
module fields
  implicit none
  real(8), allocatable :: a(:), b(:), scratch(:)
  type :: grid
    integer, allocatable :: cells(:, :), shifted(:, :)
  end type
contains
  subroutine through_scratch(factor)
    real(8), intent(in) :: factor
    !$acc kernels
    scratch = factor * a
    b = scratch + 1
    !$acc end kernels
  end subroutine

  subroutine either(x, way, factor)
    real(8), allocatable, intent(inout) :: x(:)
    integer, intent(in) :: way
    real(8), intent(in), optional :: factor
    !$acc kernels
    if (way == 1) then
      x = a + factor
    else if (way == 2) then
      x = -a
    end if
    x = x + 1
    !$acc end kernels
  end subroutine
end module

program whole_array_assignment
  use fields
  implicit none
  integer, parameter :: n = 300
  type(grid) :: g
  real(8) :: factor
  integer :: i, way

  a = [(real(i, 8), i = 1, n)]
  allocate (b(-1:n - 2))
  b = 0
  call through_scratch(2d0)
  if (any(b /= 2 * a + 1) .or. lbound(b, 1) /= -1) error stop 1
  scratch = 0 * a
  call through_scratch(3d0)
  if (any(b /= 3 * a + 1) .or. any(scratch /= 3 * a)) error stop 2

  call either(b, 1, 5d0)
  if (any(b /= a + 6)) error stop 3
  call either(b, 2)
  call either(b, 3)
  if (any(b /= 2 - a)) error stop 4

  ! Only the device knows these two.
  factor = 0
  way = 3
  !$acc data copyin(factor, way)
  !$acc serial present(factor, way)
  factor = 7
  way = 1
  !$acc end serial
  call either(b, way, factor)
  !$acc end data
  if (any(b /= a + 8)) error stop 5

  allocate (g%cells(20, 30), g%shifted(0:19, 30), source=4)
  !$acc enter data copyin(g)
  !$acc data copy(g%cells, g%shifted)
  !$acc kernels
  g%shifted = g%cells * 2
  g%cells = g%shifted + 1
  !$acc end kernels
  !$acc end data
  if (any(g%cells /= 9) .or. any(g%shifted /= 8)) error stop 6
  print '(a)', 'ok'
end program
