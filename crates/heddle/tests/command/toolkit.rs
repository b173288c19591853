//! The Fortran modules for NVIDIA's libraries, linked against a toolkit of stand-ins. `tests/toolkit` needs a real one.

use crate::Project;

/// `cudaMemcpy` copies, and the other functions do nothing.
fn with_toolkit() -> Project {
    let project = Project::new();
    let source = "#include <string.h>
        #define COPYING(name) int name(void *to, void *from, long bytes) { return !memcpy(to, from, bytes); }
        #define QUIET(name) int name(void) { return 0; }\n";
    let make = "mkdir -p cuda/lib64
        names() { grep -ohE \"\\b$1[A-Z]\\w*\" -r $REPOSITORY/include $REPOSITORY/crates/heddle/src/link/glue | sort -u; }
        for library in cublas:cublas cufft:cufft cuda:cudart; do
            { cat stand_in.h; { names ${library%:*}; echo ${library%:*}{Dgemm_v2,Dgemm,Zscal,Ddot_v2,Idamax}; } |
                tr ' ' '\\n' | sed -E 's/^cudaMemcpy$/COPYING(&)/; t; s/.*/QUIET(&)/'; } |
                gcc -shared -fPIC -xc - -o cuda/lib64/lib${library#*:}.so
        done";
    project.write("stand_in.h", source).run(make);
    project
}

#[test]
fn the_link_finds_the_toolkits_libraries() {
    let project = with_toolkit();
    let build = "CUDA_HOME=$PWD/cuda heddle gfortran -fopenacc $REPOSITORY";
    project.run(&format!("{build}/examples/spectral.f90; ldd a.out")).has("cuda/lib64/libcublas.so").has("libcufft.so");
    project.run(&format!("{build}/tests/toolkit/nvidia_modules.f90")).is("");
}

#[test]
fn a_file_of_cuda_fortran_is_refused() {
    Project::new().write("k.cuf", "end").fail("heddle gfortran -fopenacc -c k.cuf").has("k.cuf: CUDA Fortran");
}

#[test]
fn copies_count_elements_and_refuse_sections_with_gaps() {
    let project = with_toolkit();
    let source = "use cudafor; use nvtx
        integer, target :: a(4, 2) = 0, b(4) = [1, 2, 3, 4], c(4) = 0
        type(c_ptr) :: pointer
        call nvtxStartRange('copies')
        pointer = c_loc(c)
        if (cudaMemcpy(a, b, 3) + cudaMemcpy(a(2, 2), c_devloc(b), 2_8, cudaMemcpyDeviceToHost) /= 0) stop 1
        if (cudaMemcpy(pointer, c_loc(b(3)), 8) /= 0) stop 2
        if (cudaMemcpy(a(1, :), b, 2) /= cudaErrorInvalidValue) stop 3
        call nvtxEndRange
        print '(*(i0))', a, c
        end";
    project.write("copies.f90", source).run("heddle gfortran -fopenmp copies.f90 -Lcuda/lib64 -lcudart");
    project.run("LD_LIBRARY_PATH=cuda/lib64 ./a.out").is("123001203400");
}
