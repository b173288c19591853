! flags: -fopenacc
! openacc_lib.h has all that the module has.
      program main
      implicit none
      include 'openacc_lib.h'
      real a(10)
      call acc_copyin(a)
      if (.not. acc_is_present(a)) stop 1
      call acc_set_default_async(3)
      if (acc_get_default_async() .ne. 3) stop 2
      if (openacc_version .ne. 202211) stop 3
      print '(a)', 'ok'
      end
