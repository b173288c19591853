#include <stdio.h>

const char *scale(void);

int main(void) { puts(scale()); }
