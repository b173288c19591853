!$acc parallel loop gang copyout(rows)
do i = 1, 640
  total = 1
  !$acc loop vector reduction(+: total)
  do j = 1, 2000
    total = total + i
  end do
  rows(i) = total
end do
call check('assigned')
!$acc parallel loop gang copyout(rows)
do i = 1, 640
  call start(total)
  !$acc loop vector reduction(+: total)
  do j = 1, 2000
    total = total + i
  end do
  rows(i) = total
end do
call check('restarted by a call')
