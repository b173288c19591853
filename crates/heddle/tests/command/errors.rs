//! Bad input gets a message in the user's terms, and leaves no output behind.

use std::fs;

use crate::Project;

#[test]
fn a_function_missing_on_the_device_shows_the_call_chain() {
    let project = Project::new();
    project.run("gcc -c factor.c; touch a.out");
    project.fail("heddle gcc -fopenmp main.c scale.c factor.o").has("factor").has("scale.c:13");
    assert!(!project.path("a.out").exists());
}

#[test]
fn a_callee_in_a_library_without_device_code_is_explained() {
    let project = Project::new();
    project.run("gcc -shared -fPIC factor.c -o factor.so");
    project
        .fail("heddle gcc -fopenmp main.c scale.c factor.so")
        .has("`factor` comes from the shared library factor.so");
}

#[test]
fn the_compilers_and_linkers_own_errors_come_through_once() {
    let project = Project::new();
    project.write("bad.c", "int main( {").fail("heddle gcc -fopenmp bad.c").has("bad.c:1:");
    let printed = project.fail("heddle gcc -fopenmp main.c");
    assert_eq!(printed.0.matches("undefined reference to `scale'").count(), 1, "{}", printed.0);
}

#[test]
fn damaged_and_future_objects_are_refused() {
    let project = Project::new();
    project.run("heddle gcc -fopenmp -c whole.c");
    let object = fs::read(project.path("whole.o")).unwrap();
    let record = object.windows(8).position(|bytes| bytes == b"HEDDLGMP").unwrap();
    for (offset, message) in [(0, "damaged"), (8, "format version 99"), (18, "damaged"), (28, "damaged")] {
        let mut object = object.clone();
        object[record + offset] = 99;
        fs::write(project.path("bad.o"), object).unwrap();
        project.fail("heddle gcc -fopenmp bad.o").has(message).has("bad.o");
        project.fail("ar rcs libbad.a bad.o; heddle gcc -fopenmp -L. -lbad").has("libbad.a(bad.o)");
        assert!(!project.path("a.out").exists());
    }
}

#[test]
fn a_static_link_is_refused_only_if_the_program_offloads() {
    let project = Project::new();
    project.fail("heddle gcc -static -fopenmp whole.c").has("cannot be linked with -static");
    project.run("heddle gcc -static -fopenmp plain.c; ./a.out").has("3 threads");
}

#[test]
fn a_region_for_the_host_may_end_the_program_but_not_be_deferred() {
    let project = Project::new();
    let source = "!$omp target\n!$omp target device(ancestor: 1)\nstop 7\n!$omp end target\n!$omp end target\nend";
    project.write("a.f90", source).run("heddle gfortran -fopenmp a.f90; timeout 60 ./a.out || echo $?").is("STOP 7\n7");
    project.write("a.f90", &source.replace("1)", "1) nowait"));
    project.fail("heddle gfortran -fopenmp a.f90").has("a.f90:2").has("`nowait` is not allowed");
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    Project::new().run("{ heddle doctor || true; } | true").is("");
}

#[test]
fn what_is_missing_is_named() {
    let project = Project::new();
    project.fail("heddle gfortran-99 a.f90").has("install");
    project.fail("heddle frobnicate").has("heddle --help");
    project.fail("HEDDLE_LLVM=/no/such.so heddle gcc -fopenmp whole.c").has("HEDDLE_LLVM=/no/such.so");
    project.fail("HEDDLE_LLVM=main.c heddle gcc -fopenmp whole.c").has("which HEDDLE_LLVM names");
    project.fail("heddle ptx main.c").has("not a 64-bit ELF");
    project.fail("gcc plain.c; heddle ptx a.out").has("has no device code");
}

#[test]
fn a_compiler_without_plugin_headers_names_their_package() {
    let project = Project::new();
    let compiler = "#!/bin/sh\ncase $1 in\n-print-prog-name=cc1) echo $0;;\n-dumpfullversion) echo 13.2.0;;\nesac";
    project.write("bare-gcc", compiler).run("chmod +x bare-gcc");
    project.fail("XDG_CACHE_HOME=$PWD/cache heddle ./bare-gcc -fopenmp -c whole.c").has("gcc-13-plugin-dev");
}
