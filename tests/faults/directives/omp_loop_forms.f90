! flags: -fopenmp
! Forms of `loop` that NVIDIA's compilers take and GCC refuses.
program main
  use omp_lib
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
  !$omp target loop map(from: slots)
  do i = 1, 800
    slots(i) = merge(-1, i, omp_is_initial_device() .or. omp_get_thread_num() >= omp_get_num_threads())
  end do
  !$omp end target loop
  if (any(slots /= [(i, i = 1, 800)])) error stop 'target loop'
  !$omp target teams loop bind(teams, parallel) collapse(2) private(slot)
  do j = 0, 7
    slot = 100 * j
    do i = 1, 100
      slots(slot + i) = -(slot + i)
    end do
  end do
  !$omp target teams
  !$omp loop bind(teams,parallel)
  do i = 1, 800
    slots(i) = slots(i) + i
  end do
  !$omp end target teams
  if (any(slots /= 0)) error stop 'bound to both'
  print '(a)', 'ok'
end program
