! flags: -fopenacc -fstdpar
C Fixed form, with tabs, capitals, CRLF, sequence numbers and an included directive.
      PROGRAM MAIN
      INTEGER A(30), B(3), I
      INCLUDE 'acc_fixed_form.inc'
	B = 0
C$ACC PARALLEL LOOP GANG VEC
C a comment between
*$ACC&TOR SELF(.FALSE.) COPY OUT(A)
!$ACC+ REDUCTION(+: B)                                                  MAIN0010
      DO 10 I = 1, 30
	A(I) =
	1 I
   10 B(MOD(I, 3) + 1) = B(MOD(I, 3) + 1) + I
      DO 20 CONCURRENT (I = 1:30, A(I) .GT. 10 .AND. A(I) .LT. 1000000
     &  .AND. A(I) .NE. 12345678 .AND. A(I) .NE. 23456789)
         A(I) = 0
   20 CONTINUE
      IF (SUM(A) .NE. 55 .OR. B(1) .NE. 165) STOP 1
      PRINT '(A)', 'ok'
      END
