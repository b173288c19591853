! What the modules of cuBLAS share. Its file name sorts before theirs.
module heddle_cublas_handles
  use, intrinsic :: iso_c_binding, only: c_int, c_ptr, c_size_t
  use heddle_cuda_kinds
  implicit none
  private :: c_int, c_ptr, c_size_t

  type, bind(c) :: cublasHandle
    type(c_ptr) :: handle
  end type

  integer(c_int), parameter :: CUBLAS_STATUS_SUCCESS = 0, CUBLAS_STATUS_NOT_INITIALIZED = 1
  integer(c_int), parameter :: CUBLAS_STATUS_ALLOC_FAILED = 3, CUBLAS_STATUS_INVALID_VALUE = 7
  integer(c_int), parameter :: CUBLAS_STATUS_ARCH_MISMATCH = 8, CUBLAS_STATUS_MAPPING_ERROR = 11
  integer(c_int), parameter :: CUBLAS_STATUS_EXECUTION_FAILED = 13, CUBLAS_STATUS_INTERNAL_ERROR = 14
  integer(c_int), parameter :: CUBLAS_STATUS_NOT_SUPPORTED = 15
  integer(c_int), parameter :: CUBLAS_OP_N = 0, CUBLAS_OP_T = 1, CUBLAS_OP_C = 2
  integer(c_int), parameter :: CUBLAS_FILL_MODE_LOWER = 0, CUBLAS_FILL_MODE_UPPER = 1
  integer(c_int), parameter :: CUBLAS_DIAG_NON_UNIT = 0, CUBLAS_DIAG_UNIT = 1
  integer(c_int), parameter :: CUBLAS_SIDE_LEFT = 0, CUBLAS_SIDE_RIGHT = 1
  integer(c_int), parameter :: CUBLAS_POINTER_MODE_HOST = 0, CUBLAS_POINTER_MODE_DEVICE = 1
  integer(c_int), parameter :: CUBLAS_ATOMICS_NOT_ALLOWED = 0, CUBLAS_ATOMICS_ALLOWED = 1
  integer(c_int), parameter :: CUBLAS_DEFAULT_MATH = 0, CUBLAS_TENSOR_OP_MATH = 1, CUBLAS_PEDANTIC_MATH = 2
  integer(c_int), parameter :: CUBLAS_TF32_TENSOR_OP_MATH = 3

#define OF_HANDLE(routine, symbol, declaration) integer(c_int) function routine(h, x) bind(c, name=symbol); import; type(cublasHandle), value :: h; declaration :: x; end function
#define INTEGER_VALUE integer(c_int), value
#define STREAM_VALUE integer(cuda_stream_kind), value
#define POINTER_VALUE type(c_ptr), value
  interface
    integer(c_int) function cublasCreate(h) bind(c, name="cublasCreate_v2")
      import
      type(cublasHandle) :: h
    end function
    integer(c_int) function cublasDestroy(h) bind(c, name="cublasDestroy_v2")
      import
      type(cublasHandle), value :: h
    end function
    integer(c_int) function cublasInit() bind(c, name="cublasInit")
      import
    end function
    integer(c_int) function cublasShutdown() bind(c, name="cublasShutdown")
      import
    end function
    ! The handle that the older routines use.
    type(cublasHandle) function cublasGetHandle() bind(c, name="heddle_cublas_handle")
      import
    end function
    OF_HANDLE(cublasGetVersion, "cublasGetVersion_v2", integer(c_int))
    OF_HANDLE(cublasGetStream, "cublasGetStream_v2", integer(cuda_stream_kind))
    OF_HANDLE(cublasGetPointerMode, "cublasGetPointerMode_v2", integer(c_int))
    OF_HANDLE(cublasSetPointerMode, "cublasSetPointerMode_v2", INTEGER_VALUE)
    OF_HANDLE(cublasGetAtomicsMode, "cublasGetAtomicsMode", integer(c_int))
    OF_HANDLE(cublasSetAtomicsMode, "cublasSetAtomicsMode", INTEGER_VALUE)
    OF_HANDLE(cublasGetMathMode, "cublasGetMathMode", integer(c_int))
    OF_HANDLE(cublasSetMathMode, "cublasSetMathMode", INTEGER_VALUE)
  end interface
  interface cublasSetStream
    OF_HANDLE(heddle_blas_stream, "heddle_cublas_set_stream", STREAM_VALUE)
    OF_HANDLE(heddle_blas_stream_pointer, "heddle_cublas_set_stream", POINTER_VALUE)
  end interface
end module
