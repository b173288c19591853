! flags: -fopenmp
! `is_device_ptr` of a local variable, and `allocated` of a pointer in a condition.
program main
  use iso_c_binding
  use omp_lib
  implicit none
  type holder
    integer, pointer :: values(:) => null()
  end type
  type(holder) :: full, empty
  type(c_ptr) :: address
  integer, pointer :: view
  integer :: got
  allocate (full%values(3), source=4)
  !$omp target enter data map(to: full%values) if(allocated(full%values))
  !$omp target enter data map(to: empty%values) if(allocated(empty%values))
  if (omp_target_is_present(c_loc(full%values), 0) == 0) stop 1
  address = omp_target_alloc(4_c_size_t, 0)
  !$omp target is_device_ptr(address) private(view) map(from: got)
  call c_f_pointer(address, view)
  view = 7
  got = view
  !$omp end target
  if (got /= 7) stop 2
  print '(a)', 'ok'
end program
