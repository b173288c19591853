! flags: -fopenmp
! A team's threads share its copy of a variable that lies in a common block or an equivalence.
program main
  implicit none
  integer, parameter :: n = 300
  integer :: other, work(8), factor, whole(3), rows(n), i, j
  common /scratch/ other, work
  equivalence (factor, whole(2))
  work = 5
  whole = 5
  !$omp target teams distribute private(work, factor)
  do i = 1, n
    factor = i
    !$omp parallel do
    do j = 1, 8
      work(j) = factor
    end do
    rows(i) = sum(work)
  end do
  if (any(rows /= [(8 * i, i = 1, n)])) error stop 'copies'
  if (any(work /= 5) .or. any(whole /= 5)) error stop 'originals'
  print '(a)', 'ok'
end program
