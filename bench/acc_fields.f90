! One step of a compressible flow on a staggered grid, in OpenACC: fourteen
! allocatable module arrays of three shapes in one loop nest.
module flow
  use bench, only: dp
  implicit none
  integer :: nx, ny
  real(dp), allocatable, dimension(:, :) :: u, area_x, v, area_y
  real(dp), allocatable, dimension(:, :) :: volume, density, energy, pressure, viscosity, heating
  real(dp), allocatable, dimension(:, :) :: new_density, new_energy, new_pressure, sound_speed
contains
  subroutine step(dt)
    real(dp), intent(in) :: dt
    real(dp) :: growth, rho, e
    integer :: i, j
    !$acc parallel loop default(present)
    do j = 1, ny
      !$acc loop private(growth, rho, e)
      do i = 1, nx
        growth = dt * (area_x(i, j) * u(i, j) - area_x(i - 1, j) * u(i - 1, j) &
                     + area_y(i, j) * v(i, j) - area_y(i, j - 1) * v(i, j - 1)) / volume(i, j)
        rho = density(i, j) * (1 - growth)
        e = energy(i, j) + dt * heating(i, j) - (pressure(i, j) + viscosity(i, j)) * growth / density(i, j)
        new_density(i, j) = rho
        new_energy(i, j) = e
        new_pressure(i, j) = 0.4_dp * rho * e
        sound_speed(i, j) = sqrt(0.56_dp * e)
      end do
    end do
  end subroutine
end module

program acc_fields
  use bench
  use flow
  implicit none
  real(dp), parameter :: dt = 0.01_dp
  real(dp) :: growth, e
  type(bench_timer) :: t
  integer :: i, j, drawn = 0

  call bench_init()
  nx = merge(53, 4000, bench_small)
  ny = merge(37, 3000, bench_small)
  allocate (u(0:nx, ny), area_x(0:nx, ny), v(nx, 0:ny), area_y(nx, 0:ny), volume(nx, ny))
  allocate (density, energy, pressure, viscosity, heating, mold=volume)
  allocate (new_density, new_energy, new_pressure, sound_speed, mold=volume)
  call fill(u); call fill(area_x); call fill(v); call fill(area_y); call fill(volume)
  call fill(density); call fill(energy); call fill(pressure); call fill(viscosity); call fill(heating)
  new_density = poison; new_energy = poison; new_pressure = poison; sound_speed = poison

  !$acc data copyin(u, area_x, v, area_y, volume, density, energy, pressure, viscosity, heating) &
  !$acc      copy(new_density, new_energy, new_pressure, sound_speed)
  do while (bench_next(t))
    call step(dt)
  end do
  !$acc end data

  do j = 1, ny
    do i = 1, nx
      growth = dt / volume(i, j) * (area_x(i, j) * u(i, j) + area_y(i, j) * v(i, j) &
                                  - area_x(i - 1, j) * u(i - 1, j) - area_y(i, j - 1) * v(i, j - 1))
      e = energy(i, j) + dt * heating(i, j) - growth / density(i, j) * (pressure(i, j) + viscosity(i, j))
      call bench_check('density', new_density(i, j), density(i, j) * (1 - growth), 1e-14_dp)
      call bench_check('energy', new_energy(i, j), e, 1e-14_dp)
      call bench_check('pressure', new_pressure(i, j), 0.4_dp * new_density(i, j) * e, 1e-14_dp)
      call bench_check('sound speed', sound_speed(i, j)**2, 0.56_dp * e, 1e-14_dp)
    end do
  end do
  call bench_report('acc_fields', t)

contains
  subroutine fill(field)
    real(dp), intent(out) :: field(:, :)
    integer :: i, j
    do j = 1, size(field, 2)
      do i = 1, size(field, 1)
        field(i, j) = 1 + bench_noise(drawn)
        drawn = drawn + 1
      end do
    end do
  end subroutine
end program
