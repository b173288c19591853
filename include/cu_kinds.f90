! What the modules for NVIDIA's libraries share. Its file's name sorts before theirs.
module heddle_cuda_kinds
  use, intrinsic :: iso_c_binding, only: c_intptr_t, c_size_t
  implicit none
  private :: c_intptr_t, c_size_t
  integer, parameter :: cuda_stream_kind = c_intptr_t, cuda_count_kind = c_size_t
end module
