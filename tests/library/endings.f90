! Stop statements and failed run-time checks on the device give the host's status and words.
! { dg-additional-options "-fcheck=bounds,pointer -fno-backtrace" }
program main
  implicit none
  character(4000) :: program
  character(8) :: argument
  integer :: ending

  if (command_argument_count() > 0) then
    call get_command_argument(1, argument)
    read (argument, *) ending
    call end_by(ending)
    stop 99
  end if

  call get_command_argument(0, program)
  call expect('1', 0, 'device 1')
  call expect('2', 7, 'STOP 7')
  call expect('3', 0, 'STOP done')
  call expect('4', 9, 'ERROR STOP 9')
  call expect('5', 1, 'ERROR STOP broken')
  call expect('6', 2, "Index '6' of dimension 1 of array 'a' above upper bound of 3")
  call expect('7', 2, "Attempt to DEALLOCATE unallocated 'b'")
  call expect('8', 2, 'Expected INTEGER for item 1')

contains
  subroutine end_by(ending)
    integer, value :: ending
    integer :: a(3)
    !$omp target map(from: a)
    block
      integer, allocatable :: b(:)
      print '(a, i0)', 'device ', ending
      if (ending == 1) stop
      if (ending == 2) stop 7
      if (ending == 3) stop 'done'
      if (ending == 4) error stop 9
      if (ending == 5) error stop 'broken'
      if (ending == 6) a(ending) = 1
      if (ending == 7) deallocate (b)
      if (ending == 8) print '(i3)', 1.5
    end block
    !$omp end target
  end subroutine

  subroutine expect(ending, want_status, want_text)
    character(*), intent(in) :: ending, want_text
    integer, intent(in) :: want_status
    character(:), allocatable :: text
    integer :: status, unit, length
    status = -1
    call execute_command_line('"' // trim(program) // '" ' // ending // ' >ending.txt 2>&1', exitstat=status)
    open (newunit=unit, file='ending.txt', access='stream')
    inquire (unit, size=length)
    allocate (character(length) :: text)
    read (unit) text
    close (unit, status='delete')
    if (status == want_status .and. index(text, want_text) > 0 .and. index(text, 'device ' // ending) > 0) return
    print '(3a, i0, 2a)', 'Ending ', ending, ' has the status ', status, ' and prints: ', text
    stop 1
  end subroutine
end program
