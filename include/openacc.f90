! OpenACC 3.3's run-time library. crates/runtime/src/openacc/fortran.rs defines the procedures.
!
! What GCC's module has too keeps its name and its module's name here, so that a program can use both this module and
! one that was compiled against GCC's.

module openacc_kinds
  implicit none

  integer, parameter :: acc_device_kind = 4, acc_device_property_kind = 4, acc_handle_kind = 4
  integer, parameter :: acc_device_property = acc_device_property_kind
  integer(acc_device_kind), parameter :: acc_device_current = -1, acc_device_none = 0, acc_device_default = 1, &
    acc_device_host = 2, acc_device_not_host = 4, acc_device_nvidia = 5, acc_device_radeon = 8
  integer(acc_device_property_kind), parameter :: acc_property_memory = 1, acc_property_free_memory = 2, &
    acc_property_shared_memory_support = 3, acc_property_name = 65537, acc_property_vendor = 65538, &
    acc_property_driver = 65539
  integer(acc_handle_kind), parameter :: acc_async_noval = -1, acc_async_sync = -2, acc_async_default = -3
end module

module openacc_internal
  use iso_c_binding, only: c_ptr
  implicit none

  interface
    integer(4) function acc_get_num_devices_h(devicetype)
      integer(4), intent(in) :: devicetype
    end function
    subroutine acc_set_device_type_h(devicetype)
      integer(4), intent(in) :: devicetype
    end subroutine
    integer(4) function acc_get_device_type_h()
    end function
    subroutine acc_set_device_num_h(devicenum, devicetype)
      integer(4), intent(in) :: devicenum, devicetype
    end subroutine
    integer(4) function acc_get_device_num_h(devicetype)
      integer(4), intent(in) :: devicetype
    end function
    integer(8) function acc_get_property_h(devicenum, devicetype, property)
      integer(4), value :: devicenum, devicetype, property
    end function
    subroutine acc_get_property_string_h(devicenum, devicetype, property, string)
      integer(4), value :: devicenum, devicetype, property
      character(*) :: string
    end subroutine
    subroutine acc_init_h(devicetype)
      integer(4), intent(in) :: devicetype
    end subroutine
    subroutine acc_init_device_h(devicenum, devicetype)
      integer(4), intent(in) :: devicenum, devicetype
    end subroutine
    subroutine acc_shutdown_h(devicetype)
      integer(4), intent(in) :: devicetype
    end subroutine
    subroutine acc_shutdown_device_h(devicenum, devicetype)
      integer(4), intent(in) :: devicenum, devicetype
    end subroutine
    pure logical(4) function acc_on_device_h(devicetype)
      integer(4), intent(in) :: devicetype
    end function

    integer(4) function acc_get_default_async_h()
    end function
    subroutine acc_set_default_async_h(async)
      integer(4), intent(in) :: async
    end subroutine
    logical(4) function acc_async_test_h(arg)
      integer(4), intent(in) :: arg
    end function
    logical(4) function acc_async_test_device_h(arg, devicenum)
      integer(4), intent(in) :: arg, devicenum
    end function
    logical(4) function acc_async_test_all_h()
    end function
    logical(4) function acc_async_test_all_device_h(devicenum)
      integer(4), intent(in) :: devicenum
    end function
    subroutine acc_wait_h(arg)
      integer(4), intent(in) :: arg
    end subroutine
    subroutine acc_wait_device_h(arg, devicenum)
      integer(4), intent(in) :: arg, devicenum
    end subroutine
    subroutine acc_wait_async_h(arg, async)
      integer(4), intent(in) :: arg, async
    end subroutine
    subroutine acc_wait_device_async_h(arg, async, devicenum)
      integer(4), intent(in) :: arg, async, devicenum
    end subroutine
    subroutine acc_wait_all_h()
    end subroutine
    subroutine acc_wait_all_device_h(devicenum)
      integer(4), intent(in) :: devicenum
    end subroutine
    subroutine acc_wait_all_async_h(async)
      integer(4), intent(in) :: async
    end subroutine
    subroutine acc_wait_all_device_async_h(async, devicenum)
      integer(4), intent(in) :: async, devicenum
    end subroutine
    integer(4) function acc_wait_any_h(count, queues)
      integer(4), intent(in) :: count
      integer(4), dimension(*), intent(in) :: queues
    end function
    integer(4) function acc_wait_any_device_h(count, queues, devicenum)
      integer(4), intent(in) :: count
      integer(4), dimension(*), intent(in) :: queues
      integer(4), intent(in) :: devicenum
    end function

    subroutine acc_free(data_dev) bind(c)
      import
      type(c_ptr), value :: data_dev
    end subroutine
    subroutine acc_unmap_data(data_arg) bind(c)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_arg
      type(*), dimension(*) :: data_arg
    end subroutine
    type(c_ptr) function acc_deviceptr(data_arg) bind(c)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_arg
      type(*), dimension(*) :: data_arg
    end function
    type(c_ptr) function acc_hostptr(data_dev) bind(c)
      import
      type(c_ptr), value :: data_dev
    end function
    integer(8) function acc_get_cuda_stream(async) bind(c)
      integer(4), value :: async
    end function
    integer(4) function acc_set_cuda_stream(async, stream) bind(c)
      integer(4), value :: async
      integer(8), value :: stream
    end function
  end interface

  abstract interface
    subroutine range_32(a, len)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: a
      type(*), dimension(*) :: a
      integer(4), intent(in) :: len
    end subroutine
    subroutine range_64(a, len)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: a
      type(*), dimension(*) :: a
      integer(8), intent(in) :: len
    end subroutine
    subroutine range_async_32(a, len, async)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: a
      type(*), dimension(*) :: a
      integer(4), intent(in) :: len, async
    end subroutine
    subroutine range_async_64(a, len, async)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: a
      type(*), dimension(*) :: a
      integer(8), intent(in) :: len
      integer(4), intent(in) :: async
    end subroutine
    logical(4) function has_range_32(a, len)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: a
      type(*), dimension(*) :: a
      integer(4), intent(in) :: len
    end function
    logical(4) function has_range_64(a, len)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: a
      type(*), dimension(*) :: a
      integer(8), intent(in) :: len
    end function
  end interface

  procedure(range_32) :: acc_copyin_32_h, acc_present_or_copyin_32_h, acc_create_32_h, acc_present_or_create_32_h, &
    acc_copyout_32_h, acc_copyout_finalize_32_h, acc_delete_32_h, acc_delete_finalize_32_h, acc_update_device_32_h, &
    acc_update_self_32_h
  procedure(range_64) :: acc_copyin_64_h, acc_present_or_copyin_64_h, acc_create_64_h, acc_present_or_create_64_h, &
    acc_copyout_64_h, acc_copyout_finalize_64_h, acc_delete_64_h, acc_delete_finalize_64_h, acc_update_device_64_h, &
    acc_update_self_64_h
  procedure(range_async_32) :: acc_copyin_async_32_h, acc_create_async_32_h, acc_copyout_async_32_h, &
    acc_copyout_finalize_async_32_h, acc_delete_async_32_h, acc_delete_finalize_async_32_h, &
    acc_update_device_async_32_h, acc_update_self_async_32_h
  procedure(range_async_64) :: acc_copyin_async_64_h, acc_create_async_64_h, acc_copyout_async_64_h, &
    acc_copyout_finalize_async_64_h, acc_delete_async_64_h, acc_delete_finalize_async_64_h, &
    acc_update_device_async_64_h, acc_update_self_async_64_h
  procedure(has_range_32) :: acc_is_present_32_h
  procedure(has_range_64) :: acc_is_present_64_h

  ! gfortran passes a descriptor only in the first call of a procedure whose interface is an abstract one.
  interface
    subroutine acc_copyin_array_h(a)
      type(*), contiguous :: a(..)
    end subroutine
    subroutine acc_present_or_copyin_array_h(a)
      type(*), contiguous :: a(..)
    end subroutine
    subroutine acc_create_array_h(a)
      type(*), contiguous :: a(..)
    end subroutine
    subroutine acc_present_or_create_array_h(a)
      type(*), contiguous :: a(..)
    end subroutine
    subroutine acc_copyout_array_h(a)
      type(*), contiguous :: a(..)
    end subroutine
    subroutine acc_copyout_finalize_array_h(a)
      type(*), contiguous :: a(..)
    end subroutine
    subroutine acc_delete_array_h(a)
      type(*), contiguous :: a(..)
    end subroutine
    subroutine acc_delete_finalize_array_h(a)
      type(*), contiguous :: a(..)
    end subroutine
    subroutine acc_update_device_array_h(a)
      type(*), contiguous :: a(..)
    end subroutine
    subroutine acc_update_self_array_h(a)
      type(*), contiguous :: a(..)
    end subroutine
    subroutine acc_copyin_async_array_h(a, async)
      type(*), contiguous :: a(..); integer(4), intent(in) :: async
    end subroutine
    subroutine acc_create_async_array_h(a, async)
      type(*), contiguous :: a(..); integer(4), intent(in) :: async
    end subroutine
    subroutine acc_copyout_async_array_h(a, async)
      type(*), contiguous :: a(..); integer(4), intent(in) :: async
    end subroutine
    subroutine acc_copyout_finalize_async_array_h(a, async)
      type(*), contiguous :: a(..); integer(4), intent(in) :: async
    end subroutine
    subroutine acc_delete_async_array_h(a, async)
      type(*), contiguous :: a(..); integer(4), intent(in) :: async
    end subroutine
    subroutine acc_delete_finalize_async_array_h(a, async)
      type(*), contiguous :: a(..); integer(4), intent(in) :: async
    end subroutine
    subroutine acc_update_device_async_array_h(a, async)
      type(*), contiguous :: a(..); integer(4), intent(in) :: async
    end subroutine
    subroutine acc_update_self_async_array_h(a, async)
      type(*), contiguous :: a(..); integer(4), intent(in) :: async
    end subroutine
    logical(4) function acc_is_present_array_h(a)
      type(*), contiguous :: a(..)
    end function
    subroutine acc_attach_h(ptr_addr)
      type(*) :: ptr_addr(..)
    end subroutine
    subroutine acc_detach_h(ptr_addr)
      type(*) :: ptr_addr(..)
    end subroutine
    subroutine acc_detach_finalize_h(ptr_addr)
      type(*) :: ptr_addr(..)
    end subroutine
    subroutine acc_attach_async_h(ptr_addr, async_arg)
      type(*) :: ptr_addr(..); integer(4), intent(in) :: async_arg
    end subroutine
    subroutine acc_detach_async_h(ptr_addr, async_arg)
      type(*) :: ptr_addr(..); integer(4), intent(in) :: async_arg
    end subroutine
    subroutine acc_detach_finalize_async_h(ptr_addr, async_arg)
      type(*) :: ptr_addr(..); integer(4), intent(in) :: async_arg
    end subroutine
  end interface

  ! A count of bytes may be a default integer too.
  interface
    type(c_ptr) function acc_malloc_32_h(bytes)
      import
      integer(4), intent(in) :: bytes
    end function
    subroutine acc_map_data_32_h(data_arg, data_dev, bytes)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_arg
      type(*), dimension(*) :: data_arg
      type(c_ptr), value :: data_dev
      integer(4), intent(in) :: bytes
    end subroutine
    subroutine acc_memcpy_to_device_32_h(data_dev_dest, data_host_src, bytes)
      import
      type(c_ptr), value :: data_dev_dest
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_host_src
      type(*), dimension(*) :: data_host_src
      integer(4), intent(in) :: bytes
    end subroutine
    subroutine acc_memcpy_to_device_async_32_h(data_dev_dest, data_host_src, bytes, async_arg)
      import
      type(c_ptr), value :: data_dev_dest
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_host_src
      type(*), dimension(*) :: data_host_src
      integer(4), intent(in) :: bytes, async_arg
    end subroutine
    subroutine acc_memcpy_from_device_32_h(data_host_dest, data_dev_src, bytes)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_host_dest
      type(*), dimension(*) :: data_host_dest
      type(c_ptr), value :: data_dev_src
      integer(4), intent(in) :: bytes
    end subroutine
    subroutine acc_memcpy_from_device_async_32_h(data_host_dest, data_dev_src, bytes, async_arg)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_host_dest
      type(*), dimension(*) :: data_host_dest
      type(c_ptr), value :: data_dev_src
      integer(4), intent(in) :: bytes, async_arg
    end subroutine
    subroutine acc_memcpy_device_32_h(data_dev_dest, data_dev_src, bytes)
      import
      type(c_ptr), value :: data_dev_dest, data_dev_src
      integer(4), intent(in) :: bytes
    end subroutine
    subroutine acc_memcpy_device_async_32_h(data_dev_dest, data_dev_src, bytes, async_arg)
      import
      type(c_ptr), value :: data_dev_dest, data_dev_src
      integer(4), intent(in) :: bytes, async_arg
    end subroutine
    subroutine acc_memcpy_d2d_32_h(data_arg_dest, data_arg_src, bytes, dev_num_dest, dev_num_src)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_arg_dest, data_arg_src
      type(*), dimension(*) :: data_arg_dest, data_arg_src
      integer(4), intent(in) :: bytes, dev_num_dest, dev_num_src
    end subroutine
    subroutine acc_memcpy_d2d_async_32_h(data_arg_dest, data_arg_src, bytes, dev_num_dest, dev_num_src, async_arg)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_arg_dest, data_arg_src
      type(*), dimension(*) :: data_arg_dest, data_arg_src
      integer(4), intent(in) :: bytes, dev_num_dest, dev_num_src, async_arg
    end subroutine
    type(c_ptr) function acc_malloc_64_h(bytes)
      import
      integer(8), intent(in) :: bytes
    end function
    subroutine acc_map_data_64_h(data_arg, data_dev, bytes)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_arg
      type(*), dimension(*) :: data_arg
      type(c_ptr), value :: data_dev
      integer(8), intent(in) :: bytes
    end subroutine
    subroutine acc_memcpy_to_device_64_h(data_dev_dest, data_host_src, bytes)
      import
      type(c_ptr), value :: data_dev_dest
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_host_src
      type(*), dimension(*) :: data_host_src
      integer(8), intent(in) :: bytes
    end subroutine
    subroutine acc_memcpy_to_device_async_64_h(data_dev_dest, data_host_src, bytes, async_arg)
      import
      type(c_ptr), value :: data_dev_dest
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_host_src
      type(*), dimension(*) :: data_host_src
      integer(8), intent(in) :: bytes
      integer(4), intent(in) :: async_arg
    end subroutine
    subroutine acc_memcpy_from_device_64_h(data_host_dest, data_dev_src, bytes)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_host_dest
      type(*), dimension(*) :: data_host_dest
      type(c_ptr), value :: data_dev_src
      integer(8), intent(in) :: bytes
    end subroutine
    subroutine acc_memcpy_from_device_async_64_h(data_host_dest, data_dev_src, bytes, async_arg)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_host_dest
      type(*), dimension(*) :: data_host_dest
      type(c_ptr), value :: data_dev_src
      integer(8), intent(in) :: bytes
      integer(4), intent(in) :: async_arg
    end subroutine
    subroutine acc_memcpy_device_64_h(data_dev_dest, data_dev_src, bytes)
      import
      type(c_ptr), value :: data_dev_dest, data_dev_src
      integer(8), intent(in) :: bytes
    end subroutine
    subroutine acc_memcpy_device_async_64_h(data_dev_dest, data_dev_src, bytes, async_arg)
      import
      type(c_ptr), value :: data_dev_dest, data_dev_src
      integer(8), intent(in) :: bytes
      integer(4), intent(in) :: async_arg
    end subroutine
    subroutine acc_memcpy_d2d_64_h(data_arg_dest, data_arg_src, bytes, dev_num_dest, dev_num_src)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_arg_dest, data_arg_src
      type(*), dimension(*) :: data_arg_dest, data_arg_src
      integer(8), intent(in) :: bytes
      integer(4), intent(in) :: dev_num_dest, dev_num_src
    end subroutine
    subroutine acc_memcpy_d2d_async_64_h(data_arg_dest, data_arg_src, bytes, dev_num_dest, dev_num_src, async_arg)
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: data_arg_dest, data_arg_src
      type(*), dimension(*) :: data_arg_dest, data_arg_src
      integer(8), intent(in) :: bytes
      integer(4), intent(in) :: dev_num_dest, dev_num_src, async_arg
    end subroutine
  end interface
end module

module openacc
  use openacc_kinds
  use openacc_internal
  implicit none
  private

  integer, parameter, public :: openacc_version = 202211

  public :: acc_device_kind, acc_device_current, acc_device_none, acc_device_default, acc_device_host, &
    acc_device_not_host, acc_device_nvidia, acc_device_radeon, acc_device_property_kind, acc_device_property, &
    acc_property_memory, acc_property_free_memory, acc_property_shared_memory_support, acc_property_name, &
    acc_property_vendor, acc_property_driver, acc_handle_kind, acc_async_noval, acc_async_sync, acc_async_default
  public :: acc_get_num_devices, acc_set_device_type, acc_get_device_type, acc_set_device_num, acc_get_device_num, &
    acc_get_property, acc_get_property_string, acc_init, acc_init_device, acc_shutdown, acc_shutdown_device, &
    acc_on_device, acc_get_default_async, acc_set_default_async, acc_async_test, acc_async_test_device, &
    acc_async_test_all, acc_async_test_all_device, acc_wait, acc_async_wait, acc_wait_device, acc_wait_async, &
    acc_wait_device_async, acc_wait_all, acc_async_wait_all, acc_wait_all_device, acc_wait_all_async, &
    acc_wait_all_device_async, acc_wait_any, acc_wait_any_device, acc_copyin, acc_present_or_copyin, acc_pcopyin, &
    acc_create, acc_present_or_create, acc_pcreate, acc_copyout, acc_copyout_finalize, acc_delete, &
    acc_delete_finalize, acc_update_device, acc_update_self, acc_copyin_async, acc_create_async, acc_copyout_async, &
    acc_copyout_finalize_async, acc_delete_async, acc_delete_finalize_async, acc_update_device_async, &
    acc_update_self_async, acc_is_present, acc_attach, acc_detach, acc_detach_finalize, acc_attach_async, &
    acc_detach_async, acc_detach_finalize_async, acc_malloc, acc_map_data, acc_memcpy_to_device, &
    acc_memcpy_to_device_async, acc_memcpy_from_device, acc_memcpy_from_device_async, acc_memcpy_device, &
    acc_memcpy_device_async, acc_memcpy_d2d, acc_memcpy_d2d_async, acc_free, acc_unmap_data, acc_deviceptr, &
    acc_hostptr, acc_get_cuda_stream, acc_set_cuda_stream

  interface acc_get_num_devices
    procedure :: acc_get_num_devices_h
  end interface
  interface acc_set_device_type
    procedure :: acc_set_device_type_h
  end interface
  interface acc_get_device_type
    procedure :: acc_get_device_type_h
  end interface
  interface acc_set_device_num
    procedure :: acc_set_device_num_h
  end interface
  interface acc_get_device_num
    procedure :: acc_get_device_num_h
  end interface
  interface acc_get_property
    procedure :: acc_get_property_h
  end interface
  interface acc_get_property_string
    procedure :: acc_get_property_string_h
  end interface
  interface acc_init
    procedure :: acc_init_h
  end interface
  interface acc_init_device
    procedure :: acc_init_device_h
  end interface
  interface acc_shutdown
    procedure :: acc_shutdown_h
  end interface
  interface acc_shutdown_device
    procedure :: acc_shutdown_device_h
  end interface
  interface acc_on_device
    procedure :: acc_on_device_h
  end interface
  interface acc_get_default_async
    procedure :: acc_get_default_async_h
  end interface
  interface acc_set_default_async
    procedure :: acc_set_default_async_h
  end interface
  interface acc_async_test
    procedure :: acc_async_test_h
  end interface
  interface acc_async_test_device
    procedure :: acc_async_test_device_h
  end interface
  interface acc_async_test_all
    procedure :: acc_async_test_all_h
  end interface
  interface acc_async_test_all_device
    procedure :: acc_async_test_all_device_h
  end interface
  interface acc_wait
    procedure :: acc_wait_h
  end interface
  interface acc_async_wait
    procedure :: acc_wait_h
  end interface
  interface acc_wait_device
    procedure :: acc_wait_device_h
  end interface
  interface acc_wait_async
    procedure :: acc_wait_async_h
  end interface
  interface acc_wait_device_async
    procedure :: acc_wait_device_async_h
  end interface
  interface acc_wait_all
    procedure :: acc_wait_all_h
  end interface
  interface acc_async_wait_all
    procedure :: acc_wait_all_h
  end interface
  interface acc_wait_all_device
    procedure :: acc_wait_all_device_h
  end interface
  interface acc_wait_all_async
    procedure :: acc_wait_all_async_h
  end interface
  interface acc_wait_all_device_async
    procedure :: acc_wait_all_device_async_h
  end interface
  interface acc_wait_any
    procedure :: acc_wait_any_h
  end interface
  interface acc_wait_any_device
    procedure :: acc_wait_any_device_h
  end interface
  interface acc_copyin
    procedure :: acc_copyin_32_h, acc_copyin_64_h, acc_copyin_array_h
  end interface
  interface acc_present_or_copyin
    procedure :: acc_present_or_copyin_32_h, acc_present_or_copyin_64_h, acc_present_or_copyin_array_h
  end interface
  interface acc_pcopyin
    procedure :: acc_present_or_copyin_32_h, acc_present_or_copyin_64_h, acc_present_or_copyin_array_h
  end interface
  interface acc_create
    procedure :: acc_create_32_h, acc_create_64_h, acc_create_array_h
  end interface
  interface acc_present_or_create
    procedure :: acc_present_or_create_32_h, acc_present_or_create_64_h, acc_present_or_create_array_h
  end interface
  interface acc_pcreate
    procedure :: acc_present_or_create_32_h, acc_present_or_create_64_h, acc_present_or_create_array_h
  end interface
  interface acc_copyout
    procedure :: acc_copyout_32_h, acc_copyout_64_h, acc_copyout_array_h
  end interface
  interface acc_copyout_finalize
    procedure :: acc_copyout_finalize_32_h, acc_copyout_finalize_64_h, acc_copyout_finalize_array_h
  end interface
  interface acc_delete
    procedure :: acc_delete_32_h, acc_delete_64_h, acc_delete_array_h
  end interface
  interface acc_delete_finalize
    procedure :: acc_delete_finalize_32_h, acc_delete_finalize_64_h, acc_delete_finalize_array_h
  end interface
  interface acc_update_device
    procedure :: acc_update_device_32_h, acc_update_device_64_h, acc_update_device_array_h
  end interface
  interface acc_update_self
    procedure :: acc_update_self_32_h, acc_update_self_64_h, acc_update_self_array_h
  end interface
  interface acc_copyin_async
    procedure :: acc_copyin_async_32_h, acc_copyin_async_64_h, acc_copyin_async_array_h
  end interface
  interface acc_create_async
    procedure :: acc_create_async_32_h, acc_create_async_64_h, acc_create_async_array_h
  end interface
  interface acc_copyout_async
    procedure :: acc_copyout_async_32_h, acc_copyout_async_64_h, acc_copyout_async_array_h
  end interface
  interface acc_copyout_finalize_async
    procedure :: acc_copyout_finalize_async_32_h, acc_copyout_finalize_async_64_h, acc_copyout_finalize_async_array_h
  end interface
  interface acc_delete_async
    procedure :: acc_delete_async_32_h, acc_delete_async_64_h, acc_delete_async_array_h
  end interface
  interface acc_delete_finalize_async
    procedure :: acc_delete_finalize_async_32_h, acc_delete_finalize_async_64_h, acc_delete_finalize_async_array_h
  end interface
  interface acc_update_device_async
    procedure :: acc_update_device_async_32_h, acc_update_device_async_64_h, acc_update_device_async_array_h
  end interface
  interface acc_update_self_async
    procedure :: acc_update_self_async_32_h, acc_update_self_async_64_h, acc_update_self_async_array_h
  end interface
  interface acc_is_present
    procedure :: acc_is_present_32_h, acc_is_present_64_h, acc_is_present_array_h
  end interface
  interface acc_attach
    procedure :: acc_attach_h
  end interface
  interface acc_detach
    procedure :: acc_detach_h
  end interface
  interface acc_detach_finalize
    procedure :: acc_detach_finalize_h
  end interface
  interface acc_attach_async
    procedure :: acc_attach_async_h
  end interface
  interface acc_detach_async
    procedure :: acc_detach_async_h
  end interface
  interface acc_detach_finalize_async
    procedure :: acc_detach_finalize_async_h
  end interface
  interface acc_malloc
    procedure :: acc_malloc_32_h, acc_malloc_64_h
  end interface
  interface acc_map_data
    procedure :: acc_map_data_32_h, acc_map_data_64_h
  end interface
  interface acc_memcpy_to_device
    procedure :: acc_memcpy_to_device_32_h, acc_memcpy_to_device_64_h
  end interface
  interface acc_memcpy_to_device_async
    procedure :: acc_memcpy_to_device_async_32_h, acc_memcpy_to_device_async_64_h
  end interface
  interface acc_memcpy_from_device
    procedure :: acc_memcpy_from_device_32_h, acc_memcpy_from_device_64_h
  end interface
  interface acc_memcpy_from_device_async
    procedure :: acc_memcpy_from_device_async_32_h, acc_memcpy_from_device_async_64_h
  end interface
  interface acc_memcpy_device
    procedure :: acc_memcpy_device_32_h, acc_memcpy_device_64_h
  end interface
  interface acc_memcpy_device_async
    procedure :: acc_memcpy_device_async_32_h, acc_memcpy_device_async_64_h
  end interface
  interface acc_memcpy_d2d
    procedure :: acc_memcpy_d2d_32_h, acc_memcpy_d2d_64_h
  end interface
  interface acc_memcpy_d2d_async
    procedure :: acc_memcpy_d2d_async_32_h, acc_memcpy_d2d_async_64_h
  end interface
end module
