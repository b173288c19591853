! `update` moves whole variables of a `declare` directive.
! { dg-require-effective-target offload_device }
! { dg-options "-fopenacc" }
module settings
  implicit none
  real(8) :: gamma, weights(3)
  integer :: calls = 0
  !$acc declare create(gamma, weights) copyin(calls)
contains
  real(8) function weighted()
    !$acc routine seq
    weighted = gamma * sum(weights)
    calls = calls + 1
  end function
end module

program declared_updates
  use settings
  implicit none
  real(8) :: got
  gamma = 2
  weights = [1, 2, 3]
  !$acc update device(gamma)
  !$acc update device(weights) if_present
  !$acc serial copyout(got)
  got = weighted()
  !$acc end serial
  if (got /= 12 .or. calls /= 0) error stop 1
  !$acc update self(calls)
  if (calls /= 1) error stop 2
end program
