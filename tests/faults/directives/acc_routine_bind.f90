! flags: -fopenacc
! The device calls the procedure that `bind` names, which `nohost` may keep from the host.
module places
  implicit none
contains
  integer function there(n)
    !$acc routine seq nohost
    integer, intent(in) :: n
    there = 2 * n
  end function
  integer function here(n)
    !$acc routine seq bind(there)
    integer, intent(in) :: n
    here = n
  end function
  subroutine by_symbol(n)
    !$acc routine seq device_type(host) bind("absent") device_type(nvidia) bind("on_the_device")
    integer, intent(out) :: n
    n = 1
  end subroutine
  subroutine other(n) bind(c, name='on_the_device')
    !$acc routine seq
    integer, intent(out) :: n
    n = 7
  end subroutine
end module
program main
  use places
  implicit none
  integer :: got(2), own
  !$acc serial copyout(got)
  got(1) = here(4)
  call by_symbol(got(2))
  !$acc end serial
  call by_symbol(own)
  if (any(got /= [8, 7]) .or. here(4) /= 4 .or. own /= 1) stop 1
  print '(a)', 'ok'
end program
