! An allocatable array in `declare create` is on the device for as long as it is allocated.
! { dg-require-effective-target offload_device }
! { dg-options "-fopenacc" }
module tables
  implicit none
  real(8), allocatable :: table(:, :)
  !$acc declare create(table)
contains
  real(8) function corner()
    !$acc routine seq
    corner = table(lbound(table, 1), ubound(table, 2))
  end function
end module

program declared_allocatables
  use openacc
  use tables
  implicit none
  real(8), allocatable :: other(:, :)
  real(8) :: got
  integer :: round

  do round = 1, 3
    allocate (table(-round:50, round))
    table = round
    !$acc update device(table(:, round:round))
    table = 0
    !$acc serial copyout(got)
    got = corner()
    !$acc end serial
    if (got /= round) error stop 1
    !$acc kernels present(table)
    table(0, :) = 9
    !$acc end kernels
    if (any(table /= 0)) error stop 2
    !$acc update self(table(:, round:round))
    if (table(0, round) /= 9) error stop 3
    deallocate (table)
    ! It most likely gets the same memory.
    allocate (other(-round:50, round))
    if (acc_is_present(other)) error stop 4
    deallocate (other)
  end do
end program
