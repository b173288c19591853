! What a test of the device guards may use what only the host has.
! { dg-require-effective-target offload_device }
! { dg-options "-fopenacc" }
program host_only
  use openacc
  implicit none
  integer :: on_device

  !$acc serial copyout(on_device)
  on_device = place()
  !$acc end serial
  if (on_device /= 2 .or. place() /= 1) error stop 1

contains

  integer function place()
    !$acc routine seq
    character(len=8) :: text
    if (.not. acc_on_device(acc_device_nvidia)) then
      text = '1'
      read (text, *) place
    else
      place = 2
    end if
  end function
end program
