/* The calls of the `cudafor` module that take arguments of several types. It needs no header of CUDA's. */

#include <ISO_Fortran_binding.h>
#include <stdbool.h>
#include <string.h>

#define GLUE __attribute__((visibility("hidden")))

typedef const CFI_cdesc_t *Any;
enum { INVALID_VALUE = 1, INFER_DIRECTION = 4 };

int cudaDeviceSetLimit(int limit, size_t bytes);
int cudaDeviceGetAttribute(int *answer, int attribute, int device);
int cudaGetDeviceProperties(void *properties, int device);
const char *cudaGetErrorString(int status);
int cudaStreamQuery(void *stream);
int cudaStreamSynchronize(void *stream);
int cudaStreamWaitEvent(void *stream, void *event, unsigned flags);
int cudaEventRecord(void *event, void *stream);
int cudaMalloc(void **pointer, size_t bytes);
int cudaFree(void *pointer);
int cudaHostAlloc(void **pointer, size_t bytes, unsigned flags);
int cudaHostRegister(void *pointer, size_t bytes, unsigned flags);
int cudaMemcpy(void *to, const void *from, size_t bytes, int direction);
int cudaMemcpyAsync(void *to, const void *from, size_t bytes, int direction, void *stream);
int cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                 int direction);
int cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                      int direction, void *stream);
int cudaMemset2DAsync(void *to, size_t pitch, int byte, size_t width, size_t height, void *stream);

static long integer(Any it) { return it->elem_len == 8 ? *(long *)it->base_addr : *(int *)it->base_addr; }

static void *stream_of(Any stream) { return stream ? (void *)integer(stream) : NULL; }

/* A `c_ptr` or a `c_devptr`, rather than the data itself. */
static bool is_pointer(Any it) {
  return it->rank == 0 && it->elem_len == sizeof(void *) && (it->type == CFI_type_cptr || it->type == CFI_type_struct);
}

static void *address(Any it) { return is_pointer(it) ? *(void **)it->base_addr : it->base_addr; }

/* The size of what a count counts, or 0 for a section with gaps. */
static size_t unit(Any it) {
  CFI_index_t dense = it->elem_len;
  for (int axis = 0; axis < it->rank; dense *= it->dim[axis++].extent)
    if (it->dim[axis].extent > 1 && it->dim[axis].sm != dense) return 0;
  return is_pointer(it) ? 1 : it->elem_len;
}

static size_t common_unit(Any to, Any from) {
  return !unit(to) || !unit(from) ? 0 : is_pointer(to) ? unit(from) : unit(to);
}

/* The stream may stand in the direction's place. */
static bool is_stream(Any it) { return it && it->elem_len == sizeof(void *); }

static int direction_of(Any it) { return it && !is_stream(it) ? integer(it) : INFER_DIRECTION; }

GLUE int heddle_cuda_set_limit(int limit, Any bytes) { return cudaDeviceSetLimit(limit, integer(bytes)); }
GLUE int heddle_cuda_stream_query(Any stream) { return cudaStreamQuery(stream_of(stream)); }
GLUE int heddle_cuda_stream_synchronize(Any stream) { return cudaStreamSynchronize(stream_of(stream)); }
GLUE int heddle_cuda_stream_wait_event(Any stream, void *event, int flags) {
  return cudaStreamWaitEvent(stream_of(stream), event, flags);
}
GLUE int heddle_cuda_event_record(void *event, Any stream) { return cudaEventRecord(event, stream_of(stream)); }
GLUE int heddle_cuda_malloc(Any pointer, Any bytes) {
  return is_pointer(pointer) ? cudaMalloc(pointer->base_addr, integer(bytes)) : INVALID_VALUE;
}
GLUE int heddle_cuda_free(Any pointer) { return cudaFree(address(pointer)); }
GLUE int heddle_cuda_host_alloc(void **pointer, Any bytes, int flags) {
  return cudaHostAlloc(pointer, integer(bytes), flags);
}
GLUE int heddle_cuda_malloc_host(void **pointer, Any bytes) { return cudaHostAlloc(pointer, integer(bytes), 0); }
GLUE int heddle_cuda_host_register(void *pointer, Any bytes, int flags) {
  return cudaHostRegister(pointer, integer(bytes), flags);
}
GLUE void *heddle_cuda_location(Any it) { return it->base_addr; }

GLUE int heddle_cuda_memcpy(Any to, Any from, Any count, Any direction) {
  size_t size = common_unit(to, from);
  return size ? cudaMemcpy(address(to), address(from), size * integer(count), direction_of(direction)) : INVALID_VALUE;
}

GLUE int heddle_cuda_memcpy_async(Any to, Any from, Any count, Any direction, Any stream) {
  size_t size = common_unit(to, from);
  if (!size) return INVALID_VALUE;
  return cudaMemcpyAsync(address(to), address(from), size * integer(count), direction_of(direction),
                         stream_of(is_stream(direction) ? direction : stream));
}

GLUE int heddle_cuda_memcpy_2d(Any to, Any to_pitch, Any from, Any from_pitch, Any width, Any height, Any direction) {
  size_t size = common_unit(to, from);
  if (!size) return INVALID_VALUE;
  return cudaMemcpy2D(address(to), size * integer(to_pitch), address(from), size * integer(from_pitch),
                      size * integer(width), integer(height), direction_of(direction));
}

GLUE int heddle_cuda_memcpy_2d_async(Any to, Any to_pitch, Any from, Any from_pitch, Any width, Any height,
                                     Any direction, Any stream) {
  size_t size = common_unit(to, from);
  if (!size) return INVALID_VALUE;
  return cudaMemcpy2DAsync(address(to), size * integer(to_pitch), address(from), size * integer(from_pitch),
                           size * integer(width), integer(height), direction_of(direction),
                           stream_of(is_stream(direction) ? direction : stream));
}

/* CUDA sets only bytes, so a value whose bytes differ is set in one strided pass for each. */
GLUE int heddle_cuda_memset_async(Any to, Any value, Any count, Any stream) {
  size_t size = unit(to), length = integer(count);
  if (!size || (!is_pointer(to) && value->elem_len != size)) return INVALID_VALUE;
  const unsigned char *bytes = value->base_addr;
  if (!memcmp(bytes, bytes + 1, size - 1))
    return cudaMemset2DAsync(address(to), size * length, *bytes, size * length, 1, stream_of(stream));
  int status = 0;
  for (size_t at = 0; at < size && !status; at++)
    status = cudaMemset2DAsync((char *)address(to) + at, size, bytes[at], 1, length, stream_of(stream));
  return status;
}

GLUE int heddle_cuda_memset(Any to, Any value, Any count) { return heddle_cuda_memset_async(to, value, count, NULL); }

static void copy_padded(char *to, size_t length, const char *text) {
  memcpy(memset(to, ' ', length), text, strnlen(text, length));
}

GLUE void heddle_cuda_error_string_(char *result, size_t length, const int *status) {
  copy_padded(result, length, cudaGetErrorString(*status));
}

/* CUDA's numbers for the module's `cudaDeviceProp`, in its order. */
static const int sizes[] = {8, 81, 9};
static const int numbers[] = {75, 76, 16, 10, 12, 1,  39, 2,  3,  4,  5,  6,  7,  13,
                              36, 37, 38, 18, 19, 20, 31, 32, 40, 41, 83, 33, 34, 50};

struct properties {
  char name[256];
  size_t memory, sizes[sizeof sizes / sizeof *sizes];
  int numbers[sizeof numbers / sizeof *numbers];
};

GLUE int heddle_cuda_device_properties_(struct properties *result, const int *device) {
  /* CUDA's structure changes with each version, but always starts so. */
  struct {
    char name[256], identifiers[32];
    size_t memory;
    char rest[4096];
  } own;
  int status = cudaGetDeviceProperties(&own, *device), size = 0;
  if (status) return status;
  copy_padded(result->name, sizeof result->name, own.name);
  result->memory = own.memory;
  for (size_t n = 0; n < sizeof sizes / sizeof *sizes && !status; n++) {
    status = cudaDeviceGetAttribute(&size, sizes[n], *device);
    result->sizes[n] = size;
  }
  for (size_t n = 0; n < sizeof numbers / sizeof *numbers && !status; n++)
    status = cudaDeviceGetAttribute(&result->numbers[n], numbers[n], *device);
  return status;
}
