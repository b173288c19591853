! flags: -fopenacc
! A scalar that no clause names starts with the host's value, even if it lies in data that is present.
program main
  implicit none
  type settings
    integer :: n
    real :: scale
    complex(8) :: z
  end type
  type(settings) :: s
  real :: a(4)
  s = settings(0, 0, 0)
  !$acc enter data copyin(s)
  s = settings(4, 2, (0, 3))
  call fill(s%n, s%scale, s%z)
  if (any(a /= 9)) stop 1
  call fill(s%n, s%scale)
  if (any(a /= 6)) stop 2
  print '(a)', 'ok'
contains
  subroutine fill(n, scale, z)
    integer :: n, i
    real :: scale
    complex(8), optional :: z
    !$acc parallel loop
    do i = 1, 4
      a(i) = n + scale
      if (present(z)) a(i) = a(i) + z%im
    end do
  end subroutine
end program
