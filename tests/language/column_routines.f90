! flags: -fopenmp -fopenacc
! Routines that work on one column, with automatic arrays for a whole block of them. A copy of those for each thread
! would not fit in the heap.
! { dg-set-target-env-var HEDDLE_HEAP_SIZE "1M" }
module physics
  implicit none
contains
  subroutine column_omp(columns, levels, i, q)
    !$omp declare target
    integer, intent(in) :: columns, levels, i
    real(8), intent(inout) :: q(columns, levels)
    include 'column_routines.inc'
  end subroutine

  subroutine column_acc(columns, levels, i, q)
    !$acc routine seq
    integer, intent(in) :: columns, levels, i
    real(8), intent(inout) :: q(columns, levels)
    include 'column_routines.inc'
  end subroutine

  ! Each call has its neighbour's column to itself too.
  subroutine two_columns(columns, levels, i, total)
    !$acc routine seq
    integer, intent(in) :: columns, levels, i
    integer, intent(out) :: total
    integer :: work(columns, levels), k
    do k = 1, levels
      work(i, k) = i
      work(i + 1, k) = -k
    end do
    total = sum(work(i, :)) + sum(work(i + 1, :))
  end subroutine

  subroutine run(columns, levels, points)
    integer, intent(in) :: columns, levels, points
    real(8) :: q(columns, levels, (points + columns - 1) / columns), expected(columns, levels, size(q, 3))
    integer :: totals(columns - 1, 3), block, i
    q = reshape([(mod(i, 17), i = 1, size(q))], shape(q))
    expected = q
    do block = 1, size(q, 3)
      do i = 1, min(columns, points - (block - 1) * columns)
        expected(i, :, block) = q(i, :, block) + 2 * levels
      end do
    end do
    !$omp target teams distribute map(tofrom: q)
    do block = 1, size(q, 3)
      !$omp parallel do
      do i = 1, min(columns, points - (block - 1) * columns)
        call column_omp(columns, levels, i, q(:, :, block))
      end do
    end do
    !$acc parallel loop gang copy(q)
    do block = 1, size(q, 3)
      !$acc loop vector
      do i = 1, min(columns, points - (block - 1) * columns)
        call column_acc(columns, levels, i, q(:, :, block))
      end do
    end do
    if (any(q /= expected)) error stop 'one column'
    !$acc parallel loop gang copyout(totals)
    do block = 1, 3
      !$acc loop vector
      do i = 1, columns - 1
        call two_columns(columns, block, i, totals(i, block))
      end do
    end do
    if (any(totals /= reshape([((block * i - block * (block + 1) / 2, i = 1, columns - 1), block = 1, 3)], shape(totals)))) &
      error stop 'two columns'
  end subroutine
end module

program main
  use physics
  call run(96 + command_argument_count(), 40 + command_argument_count(), 500)
  print '(a)', 'ok'
end program
