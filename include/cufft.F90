! Interfaces to cuFFT. Their arrays are device addresses, as under `host_data` or `use_device_addr`.
module cufft
  use, intrinsic :: iso_c_binding, only: c_int, c_ptr, c_size_t
  use heddle_cuda_kinds
  implicit none
  private :: c_int, c_ptr, c_size_t

  integer(c_int), parameter :: CUFFT_FORWARD = -1, CUFFT_INVERSE = 1
  integer(c_int), parameter :: CUFFT_R2C = 42, CUFFT_C2R = 44, CUFFT_C2C = 41
  integer(c_int), parameter :: CUFFT_D2Z = 106, CUFFT_Z2D = 108, CUFFT_Z2Z = 105
  integer(c_int), parameter :: CUFFT_SUCCESS = 0, CUFFT_INVALID_PLAN = 1, CUFFT_ALLOC_FAILED = 2, CUFFT_INVALID_TYPE = 3
  integer(c_int), parameter :: CUFFT_INVALID_VALUE = 4, CUFFT_INTERNAL_ERROR = 5, CUFFT_EXEC_FAILED = 6
  integer(c_int), parameter :: CUFFT_SETUP_FAILED = 7, CUFFT_INVALID_SIZE = 8, CUFFT_UNALIGNED_DATA = 9

#define BEGIN(routine) integer(c_int) function routine(
#define BIND(symbol) ) bind(c, name=symbol); import
#define VALUES integer(c_int), value
#define BYTES integer(c_size_t)
  ! With NO_ARG_CHECK, one size can stand for an array of one, and an optional argument takes `null()`.
  interface
    BEGIN(cufftCreate) plan BIND("cufftCreate"); integer(c_int) :: plan; end function
    BEGIN(cufftDestroy) plan BIND("cufftDestroy"); VALUES :: plan; end function
    BEGIN(cufftGetVersion) version BIND("cufftGetVersion"); integer(c_int) :: version; end function
    BEGIN(cufftGetSize) plan, bytes BIND("cufftGetSize"); VALUES :: plan; BYTES :: bytes; end function
    BEGIN(cufftSetAutoAllocation) plan, on BIND("cufftSetAutoAllocation"); VALUES :: plan, on; end function
    BEGIN(cufftSetWorkArea) plan, area BIND("cufftSetWorkArea")
      VALUES :: plan; type(*) :: area(*)
    end function
    BEGIN(cufftPlan1d) plan, nx, ffttype, batch BIND("cufftPlan1d")
      integer(c_int) :: plan; VALUES :: nx, ffttype, batch
    end function
    BEGIN(cufftPlan2d) plan, nx, ny, ffttype BIND("cufftPlan2d")
      integer(c_int) :: plan; VALUES :: nx, ny, ffttype
    end function
    BEGIN(cufftPlan3d) plan, nx, ny, nz, ffttype BIND("cufftPlan3d")
      integer(c_int) :: plan; VALUES :: nx, ny, nz, ffttype
    end function
    BEGIN(cufftPlanMany) plan, rank, n, inembed, istride, idist, onembed, ostride, odist, ffttype, batch BIND("cufftPlanMany")
      integer(c_int) :: plan, n(*), inembed(*), onembed(*); VALUES :: rank, istride, idist, ostride, odist, ffttype, batch
      optional :: inembed, onembed
      !GCC$ attributes no_arg_check :: n, inembed, onembed
    end function
    BEGIN(cufftMakePlan1d) plan, nx, ffttype, batch, bytes BIND("cufftMakePlan1d")
      VALUES :: plan, nx, ffttype, batch; BYTES :: bytes
    end function
    BEGIN(cufftMakePlan2d) plan, nx, ny, ffttype, bytes BIND("cufftMakePlan2d")
      VALUES :: plan, nx, ny, ffttype; BYTES :: bytes
    end function
    BEGIN(cufftMakePlan3d) plan, nx, ny, nz, ffttype, bytes BIND("cufftMakePlan3d")
      VALUES :: plan, nx, ny, nz, ffttype; BYTES :: bytes
    end function
    BEGIN(cufftMakePlanMany) plan, rank, n, inembed, istride, idist, onembed, ostride, odist, ffttype, batch, bytes BIND("cufftMakePlanMany")
      integer(c_int) :: n(*), inembed(*), onembed(*); VALUES :: plan, rank, istride, idist, ostride, odist, ffttype, batch
      BYTES :: bytes
      optional :: inembed, onembed
      !GCC$ attributes no_arg_check :: n, inembed, onembed
    end function
#define DIRECTED(routine, symbol) BEGIN(routine) plan, idata, odata, direction BIND(symbol); VALUES :: plan, direction; type(*) :: idata(*), odata(*); end function
#define ONE_WAY(routine, symbol) BEGIN(routine) plan, idata, odata BIND(symbol); VALUES :: plan; type(*) :: idata(*), odata(*); end function
    DIRECTED(cufftExecC2C, "cufftExecC2C")
    DIRECTED(cufftExecZ2Z, "cufftExecZ2Z")
    ONE_WAY(cufftExecR2C, "cufftExecR2C")
    ONE_WAY(cufftExecC2R, "cufftExecC2R")
    ONE_WAY(cufftExecD2Z, "cufftExecD2Z")
    ONE_WAY(cufftExecZ2D, "cufftExecZ2D")
  end interface
  interface cufftSetStream
    BEGIN(heddle_fft_stream) plan, stream BIND("cufftSetStream"); VALUES :: plan; integer(cuda_stream_kind), value :: stream; end function
    BEGIN(heddle_fft_stream_pointer) plan, stream BIND("cufftSetStream"); VALUES :: plan; type(c_ptr), value :: stream; end function
  end interface
end module
