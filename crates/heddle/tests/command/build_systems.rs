//! Changing the compiler variable is all that a project needs.

use crate::{ON_DEVICE, Project, builds};

#[test]
fn a_parallel_make_prepares_the_compiler_on_first_use_even_through_gxx() {
    let project = Project::new();
    project.run("XDG_CACHE_HOME=$PWD/cache make -s -j3 CC='heddle g++'; ./main").is(ON_DEVICE);
    project.run("ls cache/heddle | cut -d- -f1; stat -c %a cache/heddle").is("device\nkernels\nobject\nplugin\n700");
    project.run("cat scale.d").is("scale.o: scale.c");
}

#[test]
fn cmake_sees_a_gnu_compiler() {
    let project = Project::new();
    let configured = project.run("CC=heddle-gcc FC='heddle gfortran' cmake -G Ninja -B build");
    configured.has("C compiler identification is GNU").has("Fortran compiler identification is GNU");
    project.run("ninja -C build >/dev/null; build/from_c; build/from_fortran").is(&[ON_DEVICE; 2].join("\n"));
}

#[test]
fn meson_sees_a_gnu_compiler() {
    let project = Project::new();
    project.run("CC='heddle gcc' meson setup build").has("(gcc ");
    project.run("ninja -C build >/dev/null; build/from_c").is(ON_DEVICE);
}

#[test]
fn ccache_may_stand_on_either_side() {
    let twice = |compiler| {
        format!(
            "export CCACHE_DIR=$PWD/ccache; {compiler} -fopenmp -c whole.c; rm whole.o; {compiler} -fopenmp -c whole.c
            ccache --print-stats | grep -x 'direct_cache_hit.1' >/dev/null; {compiler} -fopenmp whole.o"
        )
    };
    builds(&format!("sleep 1; {}", twice("ccache heddle-gcc")));
    builds(&format!("sleep 1; mkdir cached; ln -s $(command -v ccache) cached/gcc; {}", twice("heddle cached/gcc")));
}

#[test]
fn two_mpi_ranks_exchange_halos_between_their_devices() {
    let project = Project::new();
    let build = "MPICH_CC='heddle gcc' mpicc.mpich -O2 -fopenmp $REPOSITORY/examples/halo.c -lm";
    let driver = "cuda_aware.c $(heddle runtime-dir)/virtual/libcuda.so.1 -Wl,-rpath,$(heddle runtime-dir)/virtual";
    for (mode, more) in [("staged", ""), ("direct", driver)] {
        let run = format!("UCX_TLS=self,sm HEDDLE_DEVICE=virtual,virtual mpiexec.mpich -n 2 ./a.out {mode} | sort");
        project.run(&format!("{build} {more}; {run}")).is("rank 0 of 2 on device 0: ok\nrank 1 of 2 on device 1: ok");
    }
}
