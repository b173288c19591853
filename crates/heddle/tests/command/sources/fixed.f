C     Fixed form, with a continued directive.
      PROGRAM FIXED
      USE OMP_LIB
      INTEGER I, TOTAL
      LOGICAL HOST
      TOTAL = 0
      HOST = .FALSE.
C$OMP TARGET TEAMS DISTRIBUTE PARALLEL DO
C$OMP+ REDUCTION(+:TOTAL) REDUCTION(.OR.:HOST)
      DO 10 I = 1, 100
        TOTAL = TOTAL + I
        HOST = HOST .OR. OMP_IS_INITIAL_DEVICE()
   10 CONTINUE
      IF (TOTAL .NE. 5050 .OR. HOST) STOP 1
      PRINT '(A)', 'right on the device'
      END
