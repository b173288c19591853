! flags: -fopenacc
! The routines of OpenACC 3.3 that GCC's module lacks.
program main
  use openacc
  use iso_c_binding
  implicit none
  type holder
    real, pointer :: p(:), s
  end type
  type(holder) :: h
  real, target :: a(8), b(8), scalar
  type(c_ptr) :: memory
  integer :: queues(3), first

  if (openacc_version /= 202211) stop 1
  call acc_init_device(0, acc_device_nvidia)
  first = acc_get_default_async()
  call acc_set_default_async(4)
  if (acc_get_default_async() /= 4) stop 2

  a = 1; b = 2
  call acc_copyin(a)
  call acc_copyin_async(b, acc_async_noval)
  queues = [acc_async_sync, 4, acc_async_sync]
  if (acc_wait_any(3, queues) /= 2 .or. .not. acc_async_test_device(4, 0)) stop 3
  if (acc_wait_any(1, queues) /= -1) stop 4
  call acc_set_default_async(first)
  if (acc_get_default_async() == 4) stop 5

  call acc_memcpy_d2d(a(3), b, 8, 0, 0)
  memory = acc_malloc(32)
  call acc_memcpy_device(memory, acc_deviceptr(a), 32_c_size_t)
  call acc_memcpy_from_device(b, memory, 32)
  call acc_free(memory)
  if (any(b /= [1, 1, 2, 2, 1, 1, 1, 1])) stop 6
  if (.not. c_associated(acc_hostptr(acc_deviceptr(a)), c_loc(a))) stop 7

  h%p => a; h%s => scalar
  !$acc data copyin(h) copyout(scalar)
  call acc_attach(h%p)
  if (first /= 4) call acc_attach_async(h%s, async_arg=1)
  call acc_wait_all_device(0)
  !$acc serial
  h%p(8) = 5
  h%s = 6
  !$acc end serial
  call acc_detach_finalize(h%p)
  call acc_detach(h%s)
  !$acc end data
  call acc_copyout_finalize_async(a, 1)
  call acc_delete_finalize_async(b, 32, 1)
  call acc_wait_device(1, 0)
  if (a(8) /= 5 .or. scalar /= 6 .or. acc_is_present(b)) stop 8
  call acc_shutdown_device(0, acc_device_nvidia)
  print '(a)', 'ok'
end program
