/* The handle that `cublasGetHandle` gives. cuBLAS keeps that of its older routines to itself, so this is another, and
 * they are made to follow its stream. */

#define GLUE __attribute__((visibility("hidden")))

int cublasCreate_v2(void **handle);
int cublasSetStream_v2(void *handle, void *stream);
int cublasSetKernelStream(void *stream) __attribute__((weak));

static void *common_handle;

GLUE void *heddle_cublas_handle(void) {
  if (!common_handle) cublasCreate_v2(&common_handle);
  return common_handle;
}

GLUE int heddle_cublas_set_stream(void *handle, void *stream) {
  int status = cublasSetStream_v2(handle, stream);
  return !status && handle == common_handle && cublasSetKernelStream ? cublasSetKernelStream(stream) : status;
}
