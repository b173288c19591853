! The routines of cuBLAS in each precision, with a handle or with the arguments of BLAS.

! The traditional preprocessor joins the results of adjacent macros into one name.
#define JOIN(part) part
#define ARRAY ELEMENT, dimension(*)
#define SIZE integer(c_int), value
#define STRIDE integer(c_long_long), value

#undef BEGIN
#undef BIND
#undef END
#undef OPTION
#undef FACTOR
#undef REDUCTION
#ifdef TAKES_HANDLE
#define BEGIN(stem) integer(c_int) function JOIN(cublas)JOIN(P)JOIN(stem)JOIN(SUFFIX)(h,
#define BIND(stem) ) bind(c, name="cublas" // LETTER // stem // "_v2"); import; type(cublasHandle), value :: h
#define END end function
#define OPTION integer(c_int), value
#define FACTOR(type) type
#define REDUCTION(stem, result, symbol) integer(c_int) function JOIN(cublas)JOIN(stem)JOIN(SUFFIX)(h, n, x, incx, r) bind(c, name="cublas" // symbol // "_v2"); import; type(cublasHandle), value :: h; SIZE :: n, incx; ARRAY :: x; result :: r; end function
#else
#define BEGIN(stem) subroutine JOIN(cublas)JOIN(P)JOIN(stem)(
#define BIND(stem) ) bind(c, name="cublas" // LETTER // stem); import
#define END end subroutine
#define OPTION character(kind=c_char), value
#define FACTOR(type) type, value
#define REDUCTION(stem, result, symbol) result function JOIN(cublas)JOIN(stem)(n, x, incx) bind(c, name="cublas" // symbol); import; SIZE :: n, incx; ARRAY :: x; end function
#endif

#define P S
#define LETTER "S"
#define ELEMENT real(c_float)
REDUCTION(Snrm2, ELEMENT, "Snrm2")
REDUCTION(Sasum, ELEMENT, "Sasum")
REDUCTION(Isamax, integer(c_int), "Isamax")
REDUCTION(Isamin, integer(c_int), "Isamin")
#include "cublas_routines.inc"

#define P D
#define LETTER "D"
#define ELEMENT real(c_double)
REDUCTION(Dnrm2, ELEMENT, "Dnrm2")
REDUCTION(Dasum, ELEMENT, "Dasum")
REDUCTION(Idamax, integer(c_int), "Idamax")
REDUCTION(Idamin, integer(c_int), "Idamin")
#include "cublas_routines.inc"

#define P C
#define LETTER "C"
#define ELEMENT complex(c_float)
#define PART real(c_float)
REDUCTION(Scnrm2, PART, "Scnrm2")
REDUCTION(Scasum, PART, "Scasum")
REDUCTION(Icamax, integer(c_int), "Icamax")
REDUCTION(Icamin, integer(c_int), "Icamin")
BEGIN(sscal) n, alpha, x, incx BIND("sscal"); SIZE :: n, incx; FACTOR(PART) :: alpha; ARRAY :: x; END
#include "cublas_routines.inc"

#define P Z
#define LETTER "Z"
#define ELEMENT complex(c_double)
#define PART real(c_double)
REDUCTION(Dznrm2, PART, "Dznrm2")
REDUCTION(Dzasum, PART, "Dzasum")
REDUCTION(Izamax, integer(c_int), "Izamax")
REDUCTION(Izamin, integer(c_int), "Izamin")
BEGIN(dscal) n, alpha, x, incx BIND("dscal"); SIZE :: n, incx; FACTOR(PART) :: alpha; ARRAY :: x; END
#include "cublas_routines.inc"
