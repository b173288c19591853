//! Signals and damaged files leave a message, and nothing to clean up.

use crate::{ON_DEVICE, ON_HOST, Project};

#[test]
fn an_interrupted_link_leaves_no_folder_and_no_program() {
    let project = Project::new();
    // The wrapper's parent is Heddle's link, which has its folder by then.
    project.write("wrapper", "\"$@\"; case $1 in *collect2) kill -TERM $PPID; sleep 1;; esac");
    project.fail("mkdir tmp; TMPDIR=$PWD/tmp heddle gcc -fopenmp -wrapper sh,wrapper whole.c");
    project.run("ls -A tmp; test ! -e a.out").is("");
}

#[test]
fn a_check_that_is_told_to_end_ends_the_program_and_reports() {
    let project = Project::new();
    let source = "#include <signal.h>\n#include <stdlib.h>\n#include <unistd.h>
        int main(int count, char **arguments) {
            int a[4];
            #pragma omp target map(from: a[:2])
            a[count - 1] = 1;
            kill(atoi(arguments[1]) == SIGSEGV ? getpid() : getppid(), atoi(arguments[1]));
            sleep(100);
        }";
    project.write("a.c", source).run("heddle gcc -fopenmp a.c");
    project.fail("heddle check ./a.out 15").has("SIGTERM ended the program");
    project.fail("heddle check ./a.out 11").has("SIGSEGV ended the program").lacks("no findings");
}

#[test]
fn a_damaged_plugin_is_built_again() {
    let project = Project::new();
    let script = "heddle gcc -fopenmp whole.c; mkdir -p cache/heddle
        plugin=$(heddle gcc -fopenmp -c -### whole.c 2>&1 | grep -o '/[^\"= ]*/heddle.so' | head -1); cp -r $(dirname $plugin) cache/heddle
        truncate --size=5000 cache/heddle/*/heddle.so
        XDG_CACHE_HOME=$PWD/cache heddle gcc -fopenmp -c whole.c; heddle gcc whole.o; ./a.out";
    project.run(script).is(ON_DEVICE);
}

#[test]
fn a_link_by_plain_gcc_is_noticed() {
    let project = Project::new();
    project
        .run("heddle gcc -fopenmp -c whole.c; gcc -fopenmp -foffload=disable whole.o; ./a.out")
        .has("warning: ")
        .has("without Heddle")
        .has(ON_HOST);
    project.fail("OMP_TARGET_OFFLOAD=MANDATORY ./a.out").has("error: ").has("put `heddle` in front");
    project.run("OMP_TARGET_OFFLOAD=disabled ./a.out").is(ON_HOST);
    project.run("heddle gcc -fopenmp -foffload=disable whole.o; ./a.out").is(ON_HOST);
}
