/* The device routines of OpenMP 5.2 that GCC 12's header lacks. */

#ifndef HEDDLE_OMP_H
#define HEDDLE_OMP_H

#pragma GCC system_header
#include_next <omp.h>

#if __GNUC__ < 13
#if !defined omp_initial_device && !defined omp_invalid_device
enum { omp_initial_device = -1, omp_invalid_device = -4 };
#endif

#ifdef __cplusplus
extern "C" {
#endif

int omp_target_is_accessible(const void *, __SIZE_TYPE__, int) __GOMP_NOTHROW;
void *omp_get_mapped_ptr(const void *, int) __GOMP_NOTHROW;
int omp_target_memcpy_async(void *, const void *, __SIZE_TYPE__, __SIZE_TYPE__, __SIZE_TYPE__, int, int, int,
                            omp_depend_t *) __GOMP_NOTHROW;
int omp_target_memcpy_rect_async(void *, const void *, __SIZE_TYPE__, int, const __SIZE_TYPE__ *, const __SIZE_TYPE__ *,
                                 const __SIZE_TYPE__ *, const __SIZE_TYPE__ *, const __SIZE_TYPE__ *, int, int, int,
                                 omp_depend_t *) __GOMP_NOTHROW;

#ifdef __cplusplus
}
#endif
#endif

#endif
