CFLAGS = -O2 -fopenmp -MMD
LDFLAGS = -fopenmp

main: main.o scale.o factor.o
