// MATMUL, where gfortran does not expand it itself.
#include "fortran.h"

// A vector is seen as a matrix of one row or one column. Strides are in bytes.
struct matrix {
  char *data;
  long rows, columns;
  long row_stride, column_stride;
};

static struct matrix as_matrix(const struct array *array, bool vector_is_row) {
  long length = extent(array, 0), stride = stride_bytes(array, 0);
  if (array->rank == 2) return (struct matrix){array->data, length, extent(array, 1), stride, stride_bytes(array, 1)};
  return vector_is_row ? (struct matrix){array->data, 1, length, 0, stride}
                       : (struct matrix){array->data, length, 1, stride, 0};
}

static void *at(const struct matrix *matrix, long row, long column) {
  return matrix->data + row * matrix->row_stride + column * matrix->column_stride;
}

struct product {
  struct matrix result, a, b;
};

static struct product prepare(struct array *result, const struct array *left, const struct array *right, size_t bytes) {
  struct matrix a = as_matrix(left, true), b = as_matrix(right, false);
  if (a.columns != b.rows)
    _gfortran_runtime_error("Incorrect extent in argument B in MATMUL intrinsic in dimension 1: "
                            "is %ld, should be %ld",
                            b.rows, a.columns);
  long extents[] = {left->rank == 1 ? b.columns : a.rows, b.columns};
  __heddle_provide(result, left->rank + right->rank - 2, extents, bytes);
  return (struct product){as_matrix(result, left->rank == 1), a, b};
}

#define ADD_PRODUCT(type, sum, a, b) sum += *(type *)a * *(type *)b
#define OR_CONJUNCTION(type, sum, a, b) sum |= is_true(a) && is_true(b)

#define MATMUL(kind, type, step)                                                                                       \
  void _gfortran_matmul_##kind(struct array *result, const struct array *a, const struct array *b) {                   \
    struct product p = prepare(result, a, b, sizeof(type));                                                            \
    for (long column = 0; column < p.b.columns; column++)                                                              \
      for (long row = 0; row < p.a.rows; row++) {                                                                      \
        type sum = 0;                                                                                                  \
        for (long k = 0; k < p.a.columns; k++) step(type, sum, at(&p.a, row, k), at(&p.b, k, column));                 \
        *(type *)at(&p.result, row, column) = sum;                                                                     \
      }                                                                                                                \
  }

MATMUL(i1, signed char, ADD_PRODUCT)
MATMUL(i2, short, ADD_PRODUCT)
MATMUL(i4, u32, ADD_PRODUCT)
MATMUL(i8, u64, ADD_PRODUCT)
MATMUL(r4, float, ADD_PRODUCT)
MATMUL(r8, double, ADD_PRODUCT)
MATMUL(c4, _Complex float, ADD_PRODUCT)
MATMUL(c8, _Complex double, ADD_PRODUCT)
MATMUL(l4, int, OR_CONJUNCTION)
MATMUL(l8, long, OR_CONJUNCTION)
