//! What users made with a release works with this Heddle. `tests/releases/store` made the files.

use std::fs;

use crate::{ON_DEVICE, Project, repository};

const FLAGS: &str = "-O2 -fPIC -fopenmp -fopenacc";

/// Runs `script` among the sources and the files of each release. It must print only what `main.c` does.
fn with_each_release(script: &str) {
    let files = fs::read_dir(repository().join("tests/releases")).unwrap().map(|entry| entry.unwrap().path());
    let archives: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "xz")).collect();
    assert!(!archives.is_empty());
    for archive in archives {
        let project = Project::new();
        project.run(&format!("cp $REPOSITORY/tests/releases/sources/* .; tar xf '{}'", archive.display()));
        project.run(script).is(ON_DEVICE);
    }
}

#[test]
fn a_linked_program_runs_on_this_runtime() {
    with_each_release("LD_LIBRARY_PATH=$(heddle runtime-dir) ./program; heddle ptx program | grep -c .entry >count");
}

#[test]
fn objects_and_archives_link() {
    with_each_release(&format!("heddle gfortran {FLAGS} main.o libparts.a -lstdc++; ./a.out"));
}

#[test]
fn old_and_new_objects_mix() {
    for new in ["mapping.c arrays.f90", "queues.c objects.cpp"] {
        with_each_release(&format!("heddle gfortran {FLAGS} main.c {new} libparts.a -lstdc++; ./a.out"));
    }
}

#[test]
fn a_shared_library_loads_beside_a_new_program() {
    with_each_release(&format!("heddle gcc {FLAGS} main.c ./libparts.so; ./a.out"));
}

#[test]
fn an_old_library_loads_beside_a_new_one() {
    let new = "heddle gcc -fopenmp -shared -fPIC scale.c factor.c -o libscale.so";
    let main = "printf 'void check_mapping(void); char *scale(void); int main(void) { check_mapping(); __builtin_puts(scale()); }'";
    with_each_release(&format!("{new}; {main} | heddle gcc -xc - -xnone ./libparts.so ./libscale.so; ./a.out"));
}
