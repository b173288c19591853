! Only `total` and `scaled` are temporaries: `found` is mapped, and `step` may keep its value from outside.
program main
  implicit none
  real :: x(64, 8), sums(64), total, scaled, step
  integer :: i, k, found
  x = 1; step = 2; found = 0
  !$omp target teams loop map(tofrom: found)
  do i = 1, 64
    total = 0
    !$omp loop reduction(+: total)
    do k = 1, 8
      if (x(i, k) > 0) then
        scaled = x(i, k) * i
        total = total + scaled
      end if
    end do
    if (i > 64) then
      step = 3
    end if
    sums(i) = total * step
    if (i == 7) then
      found = i
      sums(i) = 16 * found
    end if
  end do
  if (found /= 7 .or. any(sums /= [(16 * i, i = 1, 64)])) stop 1
end program
