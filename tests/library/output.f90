! Character operations and write statements give the host's text, and print keeps its place among the host's lines.
! { dg-output "before\n device +2 T\nafter\n" }
module subjects
  implicit none
  integer, parameter :: wide = selected_char_kind('ISO_10646')
contains
  subroutine write_items(unit, two)
    !$omp declare target
    integer, value :: unit, two
    real :: a(3, 4)
    character(150) :: line
    character(60) :: message
    integer :: i, status
    a = reshape([(i * 0.25 * two, i = 1, 12)], shape(a))
    write (unit, *) two, int(-two, 1), int(two, 2), huge(1_8) / two, two > 1, 'text', 1.0 / (two + 1), 1d200 / two
    write (unit, *) cmplx(two, -1), cmplx(0.1d0, two, 8), a(::two, 4:1:-two)
    write (unit, '(i5.3, 1x, z0, l3, f8.3, es12.4, g0, a7)') two, 255 * two, two < 0, a(1, :3), 'abc'
    write (unit, '(3f6.1)') a
    write (unit, '(*(i0, :, ", "))') (i * two, i = 1, 40)
    write (unit, '(a)', advance='no') 'joined '
    write (unit, '(f6.2)', decimal='comma', sign='plus', round='up') 0.501 * two
    write (unit, *, delim='quote') 'say "hello"'
    write (unit, *)
    write (line, '(t120, i0, "/", f0.1)') two, a(2, 2)
    write (unit, '(a)') line
    write (line, '(l2, i2)', iostat=status, iomsg=message) 1.5, 'x'
    write (unit, '(i0, 1x, a)') status, message(:30)
  end subroutine

  subroutine write_characters(unit, word, two)
    !$omp declare target
    integer, value :: unit, two
    character(*), intent(in) :: word
    character(:), allocatable :: built
    character(3) :: names(3)
    character(4, wide) :: letters
    built = trim(adjustl(word)) // '|' // adjustr(word) // repeat(word(3:4), two)
    built = built // max(word(3:), word(4:5)) // min(word(3:), word(4:5), word(7:)) // trim(word(:two))
    write (unit, *) built, len(built), len_trim(word)
    write (unit, *) index(word, 'an'), index(word, 'an', .true.), index(word, 'x'), scan(word, 'nb'), &
      scan(word, 'nb', .true.), verify(word, ' b'), verify(word, ' a', .true.)
    write (unit, *) word == '  banana', word(3:) < 'bananas', lge(word, word(two:))
    names = [word(3:5), word(4:6), word(5:7)]
    write (unit, '(*(a, :, "/"))') cshift(names, two), eoshift(names, two), pack(names, names > 'b')
    write (unit, *) findloc(names, word(5:7)), maxloc(names), minloc(names), findloc(names, word(5:7), 1, names < 'b')
    write (unit, *) maxval(names), minval(names, names > 'b'), maxval(spread(names, 1, two), 1), minval(names, two == 2)
    select case (word(two + 1:))
    case (:'apple', 'z':)
      write (unit, *) 'outside'
    case ('b':'c')
      write (unit, *) 'inside'
    case default
      write (unit, *) 'default'
    end select
    letters = word(two:)
    letters = trim(adjustl(letters)) // wide_'!'
    write (unit, *) letters, index(letters, wide_'n')
  end subroutine
end module

program main
  use subjects
  implicit none
  integer, parameter :: host = 20, device = 21
  character(400) :: want, got
  character(10) :: word = '  banana'
  integer :: two, unit, status

  two = command_argument_count() + 2
  do unit = host, device
    open (unit, status='scratch')
    !$omp target if(unit == device)
    call write_items(unit, two)
    call write_characters(unit, word, two)
    !$omp end target
    write (unit, *) 'end'
    rewind (unit)
  end do
  do
    read (host, '(a)', iostat=status) want
    if (status /= 0) exit
    read (device, '(a)') got
    if (got == want) cycle
    print '(a)', 'The host writes', trim(want), 'and the device', trim(got)
    stop 1
  end do

  print '(a)', 'before'
  !$omp target
  print *, 'device', two, two > 0
  !$omp end target
  print '(a)', 'after'
end program
