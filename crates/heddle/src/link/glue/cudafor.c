/* The calls of the `cudafor` module that take arguments of several types. It needs no header of CUDA's. */

#include <stdbool.h>
#include <string.h>

#define GLUE __attribute__((visibility("hidden")))

/* gfortran's descriptor. For a scalar `c_ptr`, `data` is the pointer itself. */
typedef const struct {
  void *data;
  long offset;
  size_t element_bytes;
  int version;
  char rank, type;
  short attribute;
  size_t span;
  struct {
    long stride, lower, upper;
  } axes[];
} * Any;
enum { DERIVED_TYPE = 5, C_PTR_TYPE = 10 };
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
int cudaMemsetAsync(void *to, int byte, size_t bytes, void *stream);
int cudaMemset2DAsync(void *to, size_t pitch, int byte, size_t width, size_t height, void *stream);

static long integer(Any it) { return it->element_bytes == 8 ? *(long *)it->data : *(int *)it->data; }

static bool is_devptr(Any it) {
  return it->rank == 0 && it->type == DERIVED_TYPE && it->element_bytes == sizeof(void *);
}

static bool is_c_ptr(Any it) { return it->rank == 0 && it->type == C_PTR_TYPE; }

/* Rather than the data itself. */
static bool is_pointer(Any it) { return is_devptr(it) || is_c_ptr(it); }

static void *address(Any it) { return is_devptr(it) ? *(void **)it->data : it->data; }

static void *stream_of(Any stream) {
  return !stream ? NULL : is_c_ptr(stream) ? stream->data : (void *)integer(stream);
}

/* The size of what a count counts, or 0 for a section with gaps. */
static size_t unit(Any it) {
  long dense = 1;
  for (int axis = 0; axis < it->rank; axis++) {
    long extent = it->axes[axis].upper - it->axes[axis].lower + 1;
    if (extent > 1 && (it->axes[axis].stride != dense || it->span > it->element_bytes)) return 0;
    dense *= extent;
  }
  return is_pointer(it) ? 1 : it->element_bytes;
}

static size_t common_unit(Any to, Any from) {
  return !unit(to) || !unit(from) ? 0 : is_pointer(to) ? unit(from) : unit(to);
}

/* The stream may stand in the direction's place. */
static bool is_stream(Any it) { return it && it->element_bytes == sizeof(void *); }

static int direction_of(Any it) { return it && !is_stream(it) ? integer(it) : INFER_DIRECTION; }

GLUE int heddle_cuda_set_limit_(int limit, Any bytes) { return cudaDeviceSetLimit(limit, integer(bytes)); }
GLUE int heddle_cuda_stream_query_(Any stream) { return cudaStreamQuery(stream_of(stream)); }
GLUE int heddle_cuda_stream_synchronize_(Any stream) { return cudaStreamSynchronize(stream_of(stream)); }
GLUE int heddle_cuda_stream_wait_event_(Any stream, void *event, int flags) {
  return cudaStreamWaitEvent(stream_of(stream), event, flags);
}
GLUE int heddle_cuda_event_record_(void *event, Any stream) { return cudaEventRecord(event, stream_of(stream)); }
GLUE int heddle_cuda_malloc_(void **pointer, Any bytes) { return cudaMalloc(pointer, integer(bytes)); }
GLUE int heddle_cuda_malloc_pointer_(void **pointer, Any bytes) { return heddle_cuda_malloc_(pointer, bytes); }
GLUE int heddle_cuda_free_(Any pointer) { return cudaFree(address(pointer)); }
GLUE int heddle_cuda_host_alloc_(void **pointer, Any bytes, int flags) {
  return cudaHostAlloc(pointer, integer(bytes), flags);
}
GLUE int heddle_cuda_malloc_host_(void **pointer, Any bytes) { return cudaHostAlloc(pointer, integer(bytes), 0); }
GLUE int heddle_cuda_host_register_(void *pointer, Any bytes, int flags) {
  return cudaHostRegister(pointer, integer(bytes), flags);
}
GLUE void *heddle_cuda_location_(Any it) { return it->data; }

GLUE int heddle_cuda_memcpy_(Any to, Any from, Any count, Any direction) {
  size_t size = common_unit(to, from);
  return size ? cudaMemcpy(address(to), address(from), size * integer(count), direction_of(direction)) : INVALID_VALUE;
}

GLUE int heddle_cuda_memcpy_async_(Any to, Any from, Any count, Any direction, Any stream) {
  size_t size = common_unit(to, from);
  if (!size) return INVALID_VALUE;
  return cudaMemcpyAsync(address(to), address(from), size * integer(count), direction_of(direction),
                         stream_of(is_stream(direction) ? direction : stream));
}

GLUE int heddle_cuda_memcpy_2d_(Any to, Any to_pitch, Any from, Any from_pitch, Any width, Any height, Any direction) {
  size_t size = common_unit(to, from);
  if (!size) return INVALID_VALUE;
  return cudaMemcpy2D(address(to), size * integer(to_pitch), address(from), size * integer(from_pitch),
                      size * integer(width), integer(height), direction_of(direction));
}

GLUE int heddle_cuda_memcpy_2d_async_(Any to, Any to_pitch, Any from, Any from_pitch, Any width, Any height,
                                      Any direction, Any stream) {
  size_t size = common_unit(to, from);
  if (!size) return INVALID_VALUE;
  return cudaMemcpy2DAsync(address(to), size * integer(to_pitch), address(from), size * integer(from_pitch),
                           size * integer(width), integer(height), direction_of(direction),
                           stream_of(is_stream(direction) ? direction : stream));
}

/* CUDA sets only bytes, so a value whose bytes differ is set in one strided pass for each. */
GLUE int heddle_cuda_memset_async_(Any to, Any value, Any count, Any stream) {
  size_t size = unit(to), length = integer(count);
  if (!size || (!is_pointer(to) && value->element_bytes != size)) return INVALID_VALUE;
  const unsigned char *bytes = value->data;
  if (!memcmp(bytes, bytes + 1, size - 1))
    return cudaMemsetAsync(address(to), *bytes, size * length, stream_of(stream));
  int status = 0;
  for (size_t at = 0; at < size && !status; at++)
    status = cudaMemset2DAsync((char *)address(to) + at, size, bytes[at], 1, length, stream_of(stream));
  return status;
}

GLUE int heddle_cuda_memset_(Any to, Any value, Any count) { return heddle_cuda_memset_async_(to, value, count, NULL); }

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
