//! The Fortran modules for NVIDIA's libraries, linked against a toolkit of stand-ins. `tests/toolkit` needs a real one.

use crate::Project;

/// `cudaMemcpy` prints its size and direction, and the other functions do nothing.
fn with_toolkit() -> Project {
    let project = Project::new();
    let source = "#include <stdio.h>
        #define SHOWN(name) int name(long a, long b, long c, int d) { return !printf(#name \" %ld %d\\n\", c, d); }
        #define QUIET(name) int name(void) { return 0; }\n";
    let make = "mkdir -p cuda/lib64
        names() { grep -ohE \"\\b$1[A-Z]\\w*\" -r $REPOSITORY/include $REPOSITORY/crates/heddle/src/link/glue | sort -u; }
        for library in cublas:cublas cufft:cufft cuda:cudart; do
            { cat stand_in.h; { names ${library%:*}; echo ${library%:*}{Dgemm_v2,Dgemm,Zscal,Ddot_v2,Idamax}; } |
                tr ' ' '\\n' | sed -E 's/^cudaMemcpy$/SHOWN(&)/; t; s/.*/QUIET(&)/'; } |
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
fn copies_count_elements_and_refuse_sections_with_gaps() {
    let project = with_toolkit();
    let source = "use cudafor; use nvtx
        real(8) :: a(4, 4), b(4, 4); type(c_devptr) :: raw
        call nvtxStartRange('copies')
        if (cudaMemcpy(a, b, 3) + cudaMemcpy(a(1, 2), raw, 2_8, cudaMemcpyDeviceToHost) + cudaMemcpy(raw, c_null_ptr, 5) /= 0) stop 1
        if (cudaMemcpy(a(1, :), b, 4) /= cudaErrorInvalidValue) stop 2
        call nvtxEndRange
        end";
    project
        .write("copies.f90", source)
        .run("heddle gfortran -ffree-line-length-none -fopenmp copies.f90 -Lcuda/lib64 -lcudart");
    project.run("LD_LIBRARY_PATH=cuda/lib64 ./a.out | sort").is("cudaMemcpy 16 2\ncudaMemcpy 24 4\ncudaMemcpy 5 4");
}
