! Private copies and reductions of allocatables, arrays, derived types, characters and optional arguments.
module kinds
  implicit none
  type :: bag
    integer, allocatable :: items(:)
  end type
  type :: span
    integer :: low = 1000, high = -1000
  end type
contains
  subroutine arguments(n, shaped, total)
    integer :: n, shaped(n), total, scratch(n), i
    !$omp target teams distribute parallel do private(scratch) reduction(+: shaped, total) &
    !$omp& map(tofrom: shaped, total) num_teams(2) thread_limit(8)
    do i = 1, 30
      scratch = i
      shaped = shaped + scratch
      total = total + 1
    end do
  end subroutine
end module

program privates
  use kinds
  implicit none
  integer :: i, j, total, shaped(3), results(6), table(2, 2)
  logical :: every, odd
  complex :: z
  character(len=5) :: word
  type(span) :: range
  !$omp declare reduction(hull : span : &
  !$omp& omp_out = span(min(omp_out%low, omp_in%low), max(omp_out%high, omp_in%high)))

  shaped = 1
  total = 0
  call arguments(3, shaped, total)
  if (any(shaped /= 466) .or. total /= 30) stop 1

  every = .true.
  odd = .false.
  z = 0
  table = -1
  !$omp target teams distribute parallel do reduction(.and.: every) reduction(.neqv.: odd) reduction(+: z) &
  !$omp& reduction(max: table) reduction(hull: range) lastprivate(word, j) &
  !$omp& defaultmap(tofrom: scalar) map(tofrom: word, range, table)
  do j = 41, 1, -2
    every = every .and. j > 0
    odd = odd .neqv. .true.
    z = z + cmplx(1, j) / cmplx(0, 1)
    table(2, 1) = max(table(2, 1), modulo(-j, 7))
    range = span(min(range%low, j), max(range%high, j))
    word = repeat(achar(96 + mod(j, 26)), 2)
  end do
  if (.not. (every .and. odd) .or. z /= (441, -21) .or. any(table(:, 1) /= [-1, 6])) stop 2
  if (range%low /= 1 .or. range%high /= 41 .or. word /= 'aa' .or. j /= -1) stop 3

  !$omp target map(from: results)
  call allocatables(results)
  !$omp end target
  if (any(results /= [3, 23, 210, 21, 4, 7])) stop 4
contains
  subroutine allocatables(results, absent)
    integer, optional :: absent
    integer :: results(6), k
    integer, allocatable :: first(:), last(:), sums(:), one
    type(bag) :: deep
    !$omp declare target
    first = [1, 2, 3]
    sums = [0, 1]
    one = 4
    deep%items = [6, 7]
    allocate (last(2))
    !$omp parallel do firstprivate(first, deep, absent) lastprivate(last) private(one) reduction(+: sums) num_threads(4)
    do k = 1, 20
      one = k
      last = first(3) + one + deep%items(2) - 7
      first(1) = k
      deep%items(1) = k
      sums = sums + [k, merge(1000, 1, present(absent))]
    end do
    results = [first(1) + first(2), last(2), sums(1), sums(2), one, deep%items(1) + 1]
  end subroutine
end program
