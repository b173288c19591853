! The routines that cuBLAS has for the type ELEMENT. PART is defined if that is complex.

BEGIN(axpy) n, alpha, x, incx, y, incy BIND("axpy")
  SIZE :: n, incx, incy; FACTOR(ELEMENT) :: alpha; ARRAY :: x, y
END
BEGIN(copy) n, x, incx, y, incy BIND("copy")
  SIZE :: n, incx, incy; ARRAY :: x, y
END
BEGIN(swap) n, x, incx, y, incy BIND("swap")
  SIZE :: n, incx, incy; ARRAY :: x, y
END
BEGIN(scal) n, alpha, x, incx BIND("scal")
  SIZE :: n, incx; FACTOR(ELEMENT) :: alpha; ARRAY :: x
END
BEGIN(gemv) trans, m, n, alpha, a, lda, x, incx, beta, y, incy BIND("gemv")
  OPTION :: trans; SIZE :: m, n, lda, incx, incy; FACTOR(ELEMENT) :: alpha, beta; ARRAY :: a, x, y
END
BEGIN(gbmv) trans, m, n, kl, ku, alpha, a, lda, x, incx, beta, y, incy BIND("gbmv")
  OPTION :: trans; SIZE :: m, n, kl, ku, lda, incx, incy; FACTOR(ELEMENT) :: alpha, beta; ARRAY :: a, x, y
END
BEGIN(trmv) uplo, trans, diag, n, a, lda, x, incx BIND("trmv")
  OPTION :: uplo, trans, diag; SIZE :: n, lda, incx; ARRAY :: a, x
END
BEGIN(trsv) uplo, trans, diag, n, a, lda, x, incx BIND("trsv")
  OPTION :: uplo, trans, diag; SIZE :: n, lda, incx; ARRAY :: a, x
END
BEGIN(tbmv) uplo, trans, diag, n, k, a, lda, x, incx BIND("tbmv")
  OPTION :: uplo, trans, diag; SIZE :: n, k, lda, incx; ARRAY :: a, x
END
BEGIN(tbsv) uplo, trans, diag, n, k, a, lda, x, incx BIND("tbsv")
  OPTION :: uplo, trans, diag; SIZE :: n, k, lda, incx; ARRAY :: a, x
END
BEGIN(gemm) ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc BIND("gemm")
  OPTION :: ta, tb; SIZE :: m, n, k, lda, ldb, ldc; FACTOR(ELEMENT) :: alpha, beta; ARRAY :: a, b, c
END
BEGIN(symm) side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc BIND("symm")
  OPTION :: side, uplo; SIZE :: m, n, lda, ldb, ldc; FACTOR(ELEMENT) :: alpha, beta; ARRAY :: a, b, c
END
BEGIN(syrk) uplo, trans, n, k, alpha, a, lda, beta, c, ldc BIND("syrk")
  OPTION :: uplo, trans; SIZE :: n, k, lda, ldc; FACTOR(ELEMENT) :: alpha, beta; ARRAY :: a, c
END
BEGIN(syr2k) uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc BIND("syr2k")
  OPTION :: uplo, trans; SIZE :: n, k, lda, ldb, ldc; FACTOR(ELEMENT) :: alpha, beta; ARRAY :: a, b, c
END
BEGIN(trsm) side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb BIND("trsm")
  OPTION :: side, uplo, trans, diag; SIZE :: m, n, lda, ldb; FACTOR(ELEMENT) :: alpha; ARRAY :: a, b
END

#ifdef PART
#ifdef TAKES_HANDLE
BEGIN(dotu) n, x, incx, y, incy, r BIND("dotu")
  SIZE :: n, incx, incy; ARRAY :: x, y; ELEMENT :: r
END
#else
ELEMENT function JOIN(cublas)JOIN(P)JOIN(dotu)(n, x, incx, y, incy BIND("dotu")
  SIZE :: n, incx, incy; ARRAY :: x, y
end function
#endif
#ifdef TAKES_HANDLE
BEGIN(dotc) n, x, incx, y, incy, r BIND("dotc")
  SIZE :: n, incx, incy; ARRAY :: x, y; ELEMENT :: r
END
#else
ELEMENT function JOIN(cublas)JOIN(P)JOIN(dotc)(n, x, incx, y, incy BIND("dotc")
  SIZE :: n, incx, incy; ARRAY :: x, y
end function
#endif
BEGIN(geru) m, n, alpha, x, incx, y, incy, a, lda BIND("geru")
  SIZE :: m, n, incx, incy, lda; FACTOR(ELEMENT) :: alpha; ARRAY :: x, y, a
END
BEGIN(gerc) m, n, alpha, x, incx, y, incy, a, lda BIND("gerc")
  SIZE :: m, n, incx, incy, lda; FACTOR(ELEMENT) :: alpha; ARRAY :: x, y, a
END
BEGIN(hemv) uplo, n, alpha, a, lda, x, incx, beta, y, incy BIND("hemv")
  OPTION :: uplo; SIZE :: n, lda, incx, incy; FACTOR(ELEMENT) :: alpha, beta; ARRAY :: a, x, y
END
BEGIN(her) uplo, n, alpha, x, incx, a, lda BIND("her")
  OPTION :: uplo; SIZE :: n, incx, lda; FACTOR(PART) :: alpha; ARRAY :: x, a
END
BEGIN(her2) uplo, n, alpha, x, incx, y, incy, a, lda BIND("her2")
  OPTION :: uplo; SIZE :: n, incx, incy, lda; FACTOR(ELEMENT) :: alpha; ARRAY :: x, y, a
END
BEGIN(hemm) side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc BIND("hemm")
  OPTION :: side, uplo; SIZE :: m, n, lda, ldb, ldc; FACTOR(ELEMENT) :: alpha, beta; ARRAY :: a, b, c
END
BEGIN(herk) uplo, trans, n, k, alpha, a, lda, beta, c, ldc BIND("herk")
  OPTION :: uplo, trans; SIZE :: n, k, lda, ldc; FACTOR(PART) :: alpha, beta; ARRAY :: a, c
END
BEGIN(her2k) uplo, trans, n, k, alpha, a, lda, b, ldb, beta, c, ldc BIND("her2k")
  OPTION :: uplo, trans; SIZE :: n, k, lda, ldb, ldc; FACTOR(ELEMENT) :: alpha; FACTOR(PART) :: beta; ARRAY :: a, b, c
END
#else
#ifdef TAKES_HANDLE
BEGIN(dot) n, x, incx, y, incy, r BIND("dot")
  SIZE :: n, incx, incy; ARRAY :: x, y; ELEMENT :: r
END
#else
ELEMENT function JOIN(cublas)JOIN(P)JOIN(dot)(n, x, incx, y, incy BIND("dot")
  SIZE :: n, incx, incy; ARRAY :: x, y
end function
#endif
BEGIN(ger) m, n, alpha, x, incx, y, incy, a, lda BIND("ger")
  SIZE :: m, n, incx, incy, lda; FACTOR(ELEMENT) :: alpha; ARRAY :: x, y, a
END
BEGIN(symv) uplo, n, alpha, a, lda, x, incx, beta, y, incy BIND("symv")
  OPTION :: uplo; SIZE :: n, lda, incx, incy; FACTOR(ELEMENT) :: alpha, beta; ARRAY :: a, x, y
END
BEGIN(syr) uplo, n, alpha, x, incx, a, lda BIND("syr")
  OPTION :: uplo; SIZE :: n, incx, lda; FACTOR(ELEMENT) :: alpha; ARRAY :: x, a
END
BEGIN(syr2) uplo, n, alpha, x, incx, y, incy, a, lda BIND("syr2")
  OPTION :: uplo; SIZE :: n, incx, incy, lda; FACTOR(ELEMENT) :: alpha; ARRAY :: x, y, a
END
#endif

#ifndef TAKES_HANDLE
BEGIN(trmm) side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb BIND("trmm")
  OPTION :: side, uplo, trans, diag; SIZE :: m, n, lda, ldb; FACTOR(ELEMENT) :: alpha; ARRAY :: a, b
END
#else
BEGIN(trmm) side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb, c, ldc BIND("trmm")
  OPTION :: side, uplo, trans, diag; SIZE :: m, n, lda, ldb, ldc; FACTOR(ELEMENT) :: alpha; ARRAY :: a, b, c
END

! These have only one form. A batch is an array of device addresses, itself on the device.
#define ONLY(stem) integer(c_int) function JOIN(cublas)JOIN(P)JOIN(stem)(h,
#define BIND_ONLY(stem) ) bind(c, name="cublas" // LETTER // stem); import; type(cublasHandle), value :: h
#define BATCH type(*), dimension(*)
ONLY(geam) ta, tb, m, n, alpha, a, lda, beta, b, ldb, c, ldc BIND_ONLY("geam")
  SIZE :: ta, tb, m, n, lda, ldb, ldc; ELEMENT :: alpha, beta; ARRAY :: a, b, c
END
ONLY(dgmm) side, m, n, a, lda, x, incx, c, ldc BIND_ONLY("dgmm")
  SIZE :: side, m, n, lda, incx, ldc; ARRAY :: a, x, c
END
ONLY(gemmStridedBatched) ta, tb, m, n, k, alpha, a, lda, sa, b, ldb, sb, beta, c, ldc, sc, count BIND_ONLY("gemmStridedBatched")
  SIZE :: ta, tb, m, n, k, lda, ldb, ldc, count; STRIDE :: sa, sb, sc; ELEMENT :: alpha, beta; ARRAY :: a, b, c
END
ONLY(gemmBatched) ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, count BIND_ONLY("gemmBatched")
  SIZE :: ta, tb, m, n, k, lda, ldb, ldc, count; ELEMENT :: alpha, beta; BATCH :: a, b, c
END
ONLY(trsmBatched) side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb, count BIND_ONLY("trsmBatched")
  SIZE :: side, uplo, trans, diag, m, n, lda, ldb, count; ELEMENT :: alpha; BATCH :: a, b
END
ONLY(getrfBatched) n, a, lda, pivots, info, count BIND_ONLY("getrfBatched")
  SIZE :: n, lda, count; BATCH :: a; integer(c_int) :: pivots(*), info(*)
END
ONLY(getrsBatched) trans, n, nrhs, a, lda, pivots, b, ldb, info, count BIND_ONLY("getrsBatched")
  SIZE :: trans, n, nrhs, lda, ldb, count; BATCH :: a, b; integer(c_int) :: pivots(*), info
END
ONLY(getriBatched) n, a, lda, pivots, c, ldc, info, count BIND_ONLY("getriBatched")
  SIZE :: n, lda, ldc, count; BATCH :: a, c; integer(c_int) :: pivots(*), info(*)
END
#endif

#undef P
#undef LETTER
#undef ELEMENT
#undef PART
