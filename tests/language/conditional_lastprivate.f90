! flags: -fopenmp
! Conditional lastprivates that are arguments, and so are assigned through their addresses.
program main
  integer :: i, place
  logical :: is_odd
  place = -1
  call search([(mod(i, 17), i = 1, 1000)], 3, place, is_odd)
  if (place /= 989 .or. .not. is_odd) stop 1
  call search([(mod(i, 17), i = 1, 1000)], 30, place, is_odd)
  if (place /= 989) stop 2
  print '(a)', 'ok'
contains
  subroutine search(a, wanted, place, is_odd)
    integer :: a(1000), wanted, place, i
    logical :: is_odd
    !$omp target parallel do map(tofrom: place, is_odd) lastprivate(conditional: place, is_odd)
    do i = 1, 1000
      if (a(i) == wanted) then
        place = i
        is_odd = mod(place, 2) == 1
      end if
    end do
  end
end
