! flags: -fopenacc
! Reductions of every kind of array, of sections and elements, and of derived types.
module kinds_of_array
  implicit none
  type moments
    real(8) :: mass, momentum(3)
  end type
  type tally
    integer :: count
    real :: total
  end type
  integer :: module_total = 0
  integer, allocatable :: module_bins(:)
contains
  subroutine dummies(n, explicit, assumed, allocated)
    integer :: n, explicit(n), assumed(:), automatic(n), i
    integer, allocatable :: allocated(:, :)
    automatic = 1
    !$acc parallel loop reduction(+: explicit, assumed, allocated) reduction(max: automatic)
    do i = 1, 300
      explicit(mod(i, n) + 1) = explicit(mod(i, n) + 1) + 1
      assumed = assumed + 1
      allocated(2, :) = allocated(2, :) + i
      automatic(mod(i, n) + 1) = max(automatic(mod(i, n) + 1), i)
    end do
    if (any(automatic /= [300, 298, 299])) stop 1
  end subroutine
end module

program main
  use kinds_of_array
  implicit none
  integer :: explicit(3), assumed(4), i, j, sums(20), table(5, 20), part(10), gangs(2)
  integer, allocatable :: allocated(:, :)
  logical :: seen(4)
  complex :: waves(2)
  type(moments) :: m
  type(tally) :: t

  explicit = 1; assumed = 2
  allocate (allocated(2, 0:1), source=3)
  call dummies(3, explicit, assumed, allocated)
  if (any(explicit /= 101) .or. any(assumed /= 302) .or. any(allocated(1, :) /= 3) .or. any(allocated(2, :) /= 45153)) stop 2

  m = moments(1, 0); t = tally(1, 1); seen = .false.; waves = 0
  allocate (module_bins(3), source=0)
  !$acc parallel reduction(+: m, t, waves, module_total, module_bins) reduction(.or.: seen)
  !$acc loop gang
  do j = 1, 20
    !$acc loop vector
    do i = 1, 50
      m%mass = m%mass + 1
      m%momentum = m%momentum + [i, j, 0]
      t%count = t%count + 1
      t%total = t%total + 0.5
      waves(2) = waves(2) + (1, -1)
      module_total = module_total + 2
      module_bins(2) = module_bins(2) + 1
      seen(3) = seen(3) .or. i * j == 1000
    end do
  end do
  !$acc end parallel
  if (m%mass /= 1001 .or. any(m%momentum /= [25500, 10500, 0]) .or. t%count /= 1001 .or. t%total /= 501) stop 3
  if (waves(2) /= (1000, -1000) .or. module_total /= 2000 .or. any(module_bins /= [0, 1000, 0])) stop 4
  if (any(seen .neqv. [.false., .false., .true., .false.])) stop 5

  sums = 1; table = 0
  !$acc parallel loop gang copy(sums, table)
  do j = 1, 20
    !$acc loop vector reduction(+: sums(j), table(:, j))
    do i = 1, 100
      sums(j) = sums(j) + j
      table(mod(i, 5) + 1, j) = table(mod(i, 5) + 1, j) + j
    end do
  end do
  if (any(sums /= [(1 + 100 * j, j = 1, 20)]) .or. any(table(3, :) /= [(20 * j, j = 1, 20)])) stop 6

  part = 5
  !$acc parallel loop reduction(*: part(3:4))
  do i = 1, 6
    part(3 + mod(i, 2)) = part(3 + mod(i, 2)) * i
  end do
  if (any(part /= [5, 5, 240, 75, 5, 5, 5, 5, 5, 5])) stop 7

  gangs = 0
  !$acc parallel num_gangs(7) reduction(+: gangs)
  gangs = gangs + [1, 2]
  !$acc end parallel
  if (any(gangs /= [7, 14])) stop 8

  gangs = 0
  !$acc kernels loop independent reduction(+: gangs)
  do i = 1, 90
    gangs(mod(i, 2) + 1) = gangs(mod(i, 2) + 1) + 1
  end do
  if (any(gangs /= 45)) stop 9
  print '(a)', 'ok'
end program
