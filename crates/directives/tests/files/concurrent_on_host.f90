subroutine s(a)
  real :: a(9)
  !$acc update self(a)
  do concurrent (i = 1:9); a(i) = 0; end do
  !$heddle host
  do concurrent (i = 1:9); a(i) = 1; end do
  !$acc loop gang
  do i = 1, 9
    if (a(i) > 0) exit
  end do
end
