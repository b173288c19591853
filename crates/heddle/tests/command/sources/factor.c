#pragma omp declare target
int table[2] = {1, 2};
int factor(int i) { return table[i % 2]; }
#pragma omp end declare target
