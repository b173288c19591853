! flags: -fopenmp
! A `loop` construct reduces all of an array whose bounds are known only at run time, on the host too.
module tallies
  implicit none
contains
  subroutine tally(bins, counts, on_device)
    integer, intent(in) :: bins
    integer, optional :: counts(-1:bins - 2)
    logical, intent(in) :: on_device
    integer :: i
    counts = 1
    !$omp target teams loop reduction(+: counts) if(on_device)
    do i = 1, 40 * bins
      counts(mod(i, bins) - 1) = counts(mod(i, bins) - 1) + 1
    end do
    if (any(counts /= 41)) error stop
  end subroutine
end module

program main
  use tallies
  integer :: counts(8)
  call tally(8 + command_argument_count(), counts, .true.)
  call tally(8 + command_argument_count(), counts, .false.)
  print '(a)', 'ok'
end program
