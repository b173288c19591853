/* Uses libgomp itself, then loads, calls and unloads a library twice. */
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
    }
    for (int round = 0; round < 2; round++) {
        void *library = dlopen("./libscale.so", RTLD_NOW);
        if (!library)
            return puts(dlerror());
        puts(((const char *(*)(void))dlsym(library, "scale"))());
        dlclose(library);
    }
}
