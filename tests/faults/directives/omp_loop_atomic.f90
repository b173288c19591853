! flags: -fopenmp
! A `loop` construct may hold `atomic`, as in OpenMP 6.0.
program main
  implicit none
  integer :: counts(0:7), slots(800), used, slot, i, j
  counts = 0
  used = 0
  !$omp target teams loop map(counts, used, slots) private(slot)
  do i = 1, 800
    !$omp atomic
    counts(mod(i, 8)) = counts(mod(i, 8)) + 1
    !$omp atomic capture
    used = used + 1
    slot = used
    !$omp end atomic
    slots(slot) = i
  end do
  if (any(counts /= 100) .or. sum(slots) /= 800 * 801 / 2) error stop 'one loop'
  !$omp target teams loop map(counts)
  do i = 1, 50
    !$omp loop
    do j = 1, 80
      !$omp atomic
      counts(mod(j, 8)) = counts(mod(j, 8)) + 1
    end do
  end do
  if (any(counts /= 600)) error stop 'nested'
  print '(a)', 'ok'
end program
