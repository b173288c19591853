! flags: -fstdpar -fopenmp
! Names, labels, one line, typed indices, strides, masks, blocks, array statements, atomics and loops kept on the host.
program main
  use omp_lib
  implicit none
  integer :: a(40, 30), c(41), i, j, total, t, bins(0:4)
  real :: weights(3)

  a = 0
  do concurrent (i = 1:40:3, j = 30:1:-2); a(i, j) = 1; end do
  if (sum(a) /= 14 * 15 .or. a(4, 28) /= 1) stop 1

  rows: do concurrent (integer(8) :: m = 1:40, l = 1:30, m > l)
    if (m == 40) cycle rows
    block
      integer :: pair(2)
      pair = int([m, l])
      a(m, l) = sum(pair)
    end block
  end do rows
  if (a(39, 2) /= 41 .or. a(40, 3) /= 0 .or. a(2, 3) /= 0) stop 2

  do 10, concurrent (j = 1:30)
    a(:, j) = j
10 continue
  if (any(a(7, :) /= [(j, j = 1, 30)])) stop 3

  ! The mask is that of before the loop.
  c = 0; c(1) = 1
  do concurrent (i = 2:41, c(i - 1) == 1)
    c(i) = 1
  end do
  if (sum(c) /= 2) stop 4

  bins = 0
  do concurrent (j = 1:30)
    t = 0
    !$omp loop reduction(+: t)
    do i = 1, 40
      t = t + a(i, j)
    end do
    !$omp atomic
    bins(mod(j, 5)) = bins(mod(j, 5)) + t
  end do
  if (sum(bins) /= sum(a) .or. bins(0) /= 4200) stop 5

  total = 0
  !$omp target data map(to: a)
  a = 0
  do concurrent (j = 1:30, i = 1:40) reduce(+: total) default(none) shared(a)
    total = total + a(i, j)
  end do
  t = 5
  !$heddle host
  do concurrent (j = 1:30) local_init(t) shared(a)
    t = t + 1
    a(1, j) = t
  end do
  if (any(a(1, :) /= 6) .or. t /= 5) stop 6
  !$omp end target data
  if (total == 0) stop 77
  if (total /= 40 * 465) stop 7

  weights = 0
  do concurrent (i = 1:100) reduce(+: weights)
    weights = weights + [1, 2, 3]
  end do
  if (any(weights /= [100, 200, 300])) stop 8

  do concurrent (i = 5:4)
    c(i) = 9
  end do
  if (any(c == 9)) stop 9
  print '(a)', 'ok'
end program
