! flags: -fopenacc
! An atomic in a pure procedure, a private associate name, and `==` between logical values.
module bins
  implicit none
contains
  pure subroutine tally(source, bin, totals)
    !$acc routine vector
    real(8), intent(in) :: source(:)
    integer, intent(in) :: bin(:)
    real(8), intent(inout) :: totals(:)
    integer :: i
    !$acc loop vector
    do i = 1, size(source)
      !$acc atomic update
      totals(bin(i)) = totals(bin(i)) + source(i)
      !$acc end atomic
    end do
  end subroutine
end module
program main
  use bins
  implicit none
  real(8) :: source(96), totals(3)
  integer :: bin(96), i
  logical :: is_wrong
  associate (scratch => source)
    !$acc parallel loop private(scratch)
    do i = 1, 96
      scratch(i) = 1
      source(i) = 2 * scratch(i)
      bin(i) = mod(i, 3) + 1
    end do
  end associate
  totals = 0
  !$acc parallel num_gangs(1)
  call tally(source, bin, totals)
  !$acc end parallel
  call tally(source, bin, totals)
  is_wrong = any(totals /= 128)
  if (is_wrong == .TRUE.) stop 1
  print '(a)', 'ok'
end program
