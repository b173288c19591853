// { dg-shouldfail "" }
// { dg-output {`a` \(400 bytes at 0x\w+\) is only partly present on device 0\s+in `acc parallel` at \S*present.c:9\s+} }
// { dg-output {note: `a` \(200 bytes at 0x\w+\) was mapped by `acc enter data` at \S*present.c:8} }

int a[100];

int main(void) {
#pragma acc enter data copyin(a[ : 50])
#pragma acc parallel present(a)
  a[0] = 1;
}
