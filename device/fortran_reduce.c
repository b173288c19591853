// SUM, PRODUCT, MAXVAL, MINVAL, IALL, IANY, IPARITY, COUNT, ANY, ALL, PARITY and NORM2 along one axis. gfortran
// expands the forms without DIM itself.
#include "fortran_reduce.h"

enum operation { SUM, PRODUCT, MAXIMUM, MINIMUM, AND, OR, XOR };

// All kinds but 16 fit in a long, and keep the right low bits.
NOINLINE static void reduce_integers(struct array *result, input array, const long *dim, struct mask mask,
                                     enum operation operation) {
  size_t bytes = array->element_bytes;
  long largest = (u64)-1 >> (65 - 8 * bytes);
  long identities[] = {[PRODUCT] = 1, [MAXIMUM] = -largest - 1, [MINIMUM] = largest, [AND] = -1, [XOR] = 0};
  FOR_EACH_LINE(line, bytes) {
    long total = identities[operation];
    for (long i = 0; i < line.length; i++) {
      if (!is_selected(&line, i)) continue;
      long value = __heddle_load_integer(line.data + i * line.stride, bytes);
      total = operation == SUM       ? (long)((u64)total + value)
              : operation == PRODUCT ? (long)((u64)total * value)
              : operation == MAXIMUM ? (value > total ? value : total)
              : operation == MINIMUM ? (value < total ? value : total)
              : operation == AND     ? total & value
              : operation == OR      ? total | value
                                     : total ^ value;
    }
    __heddle_store_integer(line.result, bytes, total);
  }
}

#define ARITHMETIC(kind, type)                                                                                         \
  NOINLINE static void accumulate_##kind(struct array *result, input array, const long *dim, struct mask mask,         \
                                         enum operation operation) {                                                   \
    FOR_EACH_LINE(line, sizeof(type)) {                                                                                \
      type total = operation == PRODUCT;                                                                               \
      for (long i = 0; i < line.length; i++) {                                                                         \
        const type *value = (const type *)(line.data + i * line.stride);                                               \
        if (is_selected(&line, i)) total = operation == SUM ? total + *value : total * *value;                         \
      }                                                                                                                \
      *(type *)line.result = total;                                                                                    \
    }                                                                                                                  \
  }

ARITHMETIC(r4, float)
ARITHMETIC(r8, double)
ARITHMETIC(c4, _Complex float)
ARITHMETIC(c8, _Complex double)

static double load_real(const void *at, size_t bytes) {
  return bytes == sizeof(float) ? *(const float *)at : *(const double *)at;
}

static void store_real(void *at, size_t bytes, double value) {
  if (bytes == sizeof(float))
    *(float *)at = value;
  else
    *(double *)at = value;
}

// NaN is the result only where there is nothing else.
NOINLINE static void select_real(struct array *result, input array, const long *dim, struct mask mask,
                                 enum operation operation) {
  size_t bytes = array->element_bytes;
  double sign = operation == MAXIMUM ? 1 : -1;
  FOR_EACH_LINE(line, bytes) {
    double best = bytes == sizeof(float) ? -__FLT_MAX__ : -__DBL_MAX__;
    bool found = false;
    for (long i = 0; i < line.length; i++) {
      if (!is_selected(&line, i)) continue;
      double value = sign * load_real(line.data + i * line.stride, bytes);
      if (!found || value > best || best != best) best = value;
      found = true;
    }
    store_real(line.result, bytes, sign * best);
  }
}

#define MASKED(name, worker, operation)                                                                                \
  void _gfortran_##name(struct array *result, input array, const long *dim) {                                          \
    worker(result, array, dim, (struct mask){0}, operation);                                                           \
  }                                                                                                                    \
  void _gfortran_m##name(struct array *result, input array, const long *dim, input mask) {                             \
    worker(result, array, dim, (struct mask){.array = mask}, operation);                                               \
  }                                                                                                                    \
  void _gfortran_s##name(struct array *result, input array, const long *dim, const int *mask) {                        \
    worker(result, array, dim, (struct mask){.scalar = mask}, operation);                                              \
  }
#define SAME(name, original)                                                                                           \
  ALIAS(_gfortran_##name, _gfortran_##original);                                                                       \
  ALIAS(_gfortran_m##name, _gfortran_m##original);                                                                     \
  ALIAS(_gfortran_s##name, _gfortran_s##original)
#define FOR_INTEGERS(name, operation)                                                                                  \
  MASKED(name##_i4, reduce_integers, operation)                                                                        \
  SAME(name##_i1, name##_i4);                                                                                          \
  SAME(name##_i2, name##_i4);                                                                                          \
  SAME(name##_i8, name##_i4)

FOR_INTEGERS(sum, SUM);
FOR_INTEGERS(product, PRODUCT);
FOR_INTEGERS(maxval, MAXIMUM);
FOR_INTEGERS(minval, MINIMUM);
FOR_INTEGERS(iall, AND);
FOR_INTEGERS(iany, OR);
FOR_INTEGERS(iparity, XOR);
MASKED(sum_r4, accumulate_r4, SUM)
MASKED(sum_r8, accumulate_r8, SUM)
MASKED(sum_c4, accumulate_c4, SUM)
MASKED(sum_c8, accumulate_c8, SUM)
MASKED(product_r4, accumulate_r4, PRODUCT)
MASKED(product_r8, accumulate_r8, PRODUCT)
MASKED(product_c4, accumulate_c4, PRODUCT)
MASKED(product_c8, accumulate_c8, PRODUCT)
MASKED(maxval_r4, select_real, MAXIMUM)
MASKED(minval_r4, select_real, MINIMUM)
SAME(maxval_r8, maxval_r4);
SAME(minval_r8, minval_r4);

NOINLINE static void reduce_logicals(struct array *result, input array, const long *dim, size_t result_bytes,
                                     enum operation operation) {
  struct mask mask = {0};
  FOR_EACH_LINE(line, result_bytes) {
    long count = 0;
    for (long i = 0; i < line.length; i++) count += is_true(line.data + i * line.stride);
    long value = operation == AND   ? count == line.length
                 : operation == OR  ? count > 0
                 : operation == XOR ? count % 2
                                    : count;
    __heddle_store_integer(line.result, result_bytes, value);
  }
}

#define LOGICAL(name, kind, operation)                                                                                 \
  void _gfortran_##name(struct array *result, input array, const long *dim) {                                          \
    reduce_logicals(result, array, dim, kind, operation);                                                              \
  }
#define FOR_LOGICALS(kind)                                                                                             \
  LOGICAL(count_##kind##_l, kind, SUM)                                                                                 \
  LOGICAL(all_l##kind, kind, AND)                                                                                      \
  LOGICAL(any_l##kind, kind, OR)                                                                                       \
  LOGICAL(parity_l##kind, kind, XOR)

FOR_LOGICALS(1)
FOR_LOGICALS(2)
FOR_LOGICALS(4)
FOR_LOGICALS(8)

// Dividing by the largest element keeps the squares in range.
NOINLINE void _gfortran_norm2_r8(struct array *result, input array, const long *dim) {
  struct mask mask = {0};
  size_t bytes = array->element_bytes;
  FOR_EACH_LINE(line, bytes) {
    double scale = __DBL_MIN__, squares = 0;
    for (long i = 0; i < line.length; i++)
      scale = __builtin_fmax(scale, __builtin_fabs(load_real(line.data + i * line.stride, bytes)));
    scale = __builtin_fmin(scale, __DBL_MAX__);
    for (long i = 0; i < line.length; i++) {
      double ratio = load_real(line.data + i * line.stride, bytes) / scale;
      squares += ratio * ratio;
    }
    store_real(line.result, bytes, scale * __builtin_sqrt(squares));
  }
}
ALIAS(_gfortran_norm2_r4, _gfortran_norm2_r8);
