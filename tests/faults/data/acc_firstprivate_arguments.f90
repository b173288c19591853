! flags: -fopenacc
! Each gang starts from all of an argument's or automatic array, and leaves the host's alone.
program main
  implicit none
  integer :: fixed(4), sized(4), shaped(8)
  fixed = [1, 2, 3, 4]; sized = 9; shaped = 5
  call work(fixed, sized, shaped(::2), 4, 0)
  call work(fixed, sized, shaped(::2), 4, 8, [5, 6, 7, 8])
  if (sized(1) /= 9) stop 2
  print '(a)', 'ok'
contains
  subroutine work(fixed, sized, shaped, n, extra, maybe)
    integer :: n, fixed(4), sized(n), shaped(:), automatic(n), extra, out(6), i
    integer, optional :: maybe(4)
    automatic = 7
    !$acc parallel loop gang firstprivate(fixed, sized, shaped, automatic, maybe) copyout(out)
    do i = 1, 6
      sized(1) = i
      automatic(1) = i
      out(i) = fixed(4) + sized(4) + shaped(4) + automatic(4) + sized(1) - automatic(1)
      if (present(maybe)) out(i) = out(i) + maybe(4)
    end do
    if (any(out /= 25 + extra)) stop 1
  end subroutine
end program
