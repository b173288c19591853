//! The ways of handing sources and flags to the compiler.

use crate::{ON_DEVICE, ON_HOST, Project, builds};

#[test]
fn a_program_that_does_not_offload_is_what_gcc_makes() {
    let project = Project::new();
    for flags in ["-O2", "-O2 -fopenmp"] {
        project.run(&format!("gcc {flags} plain.c -o by-gcc; heddle gcc {flags} plain.c; cmp a.out by-gcc")).is("");
    }
}

#[test]
fn questions_get_the_answers_of_gcc() {
    let project = Project::new();
    for question in ["--version", "-dumpversion", "-v", "-E -fopenmp factor.c", "-M whole.c", "-MM -fopenmp whole.c"] {
        project.run(&format!("heddle gcc {question}")).is(project.run(&format!("gcc {question}")).0.trim());
    }
}

#[test]
fn a_probe_of_the_linker_leaves_an_earlier_program_alone() {
    builds("heddle gcc -fopenmp whole.c; heddle gcc -fopenmp -Wl,--version >/dev/null 2>&1");
}

#[test]
fn a_compiler_may_be_named_by_its_path_or_version() {
    builds(
        "heddle $(command -v gcc) -fopenmp -c scale.c; heddle gcc-$(gcc -dumpversion) -fopenmp main.c factor.c scale.o",
    );
}

#[test]
fn preprocessed_source_and_assembly_keep_their_regions() {
    builds("heddle gcc -fopenmp -E whole.c -o whole.i; heddle gcc -fopenmp -S whole.i; heddle gcc -fopenmp whole.s");
}

#[test]
fn the_source_may_come_from_standard_input() {
    builds("heddle g++ -fopenmp -pipe -x c++ - < whole.c");
}

#[test]
fn response_files_may_nest_and_hold_heddles_options() {
    let project = Project::new();
    project
        .write("outer", "-o 'my program'\r\n@inner")
        .write("inner", "-fopenmp -misa=sm_75")
        .write("files", "whole.c");
    project
        .run("heddle gcc @outer @files; './my program'; heddle ptx 'my program'")
        .has(ON_DEVICE)
        .has(".target sm_75");
}

#[test]
fn paths_may_have_spaces_accents_and_quotes() {
    builds(
        r#"d='Übung, "é" $1 %s\'; mkdir "$d"; cp *.c "$d"; export TMPDIR="$PWD/$d"
        heddle gcc -g -fopenmp "$d/whole.c" -o "$d/a b"; mv "$d/a b" a.out"#,
    );
}

#[test]
fn fixed_form_and_crlf_sources_work() {
    builds(r"sed -i 's/$/\r/' fixed.f; heddle-gfortran -fopenmp fixed.f");
    builds(r"sed -i 's/$/\r/' *.c; heddle-gcc -fopenmp whole.c");
}

#[test]
fn flags_for_the_host_do_no_harm() {
    builds(
        "heddle gcc -fopenmp -O3 -fstack-protector-strong -fcf-protection -march=native -pg -D_FORTIFY_SOURCE=2 whole.c",
    );
    builds(
        "heddle gcc -fopenmp -no-pie -fvisibility=hidden -fstack-clash-protection -save-temps -Wall -Werror whole.c",
    );
}

#[test]
fn instrumentation_stays_on_the_host() {
    builds("heddle gcc -fopenmp -fsanitize=address,undefined -finstrument-functions --coverage whole.c");
    Project::new().run("heddle gcc -fopenmp -fsanitize=thread whole.c").is("");
}

#[test]
fn the_flags_of_gccs_offloading_are_accepted() {
    builds(
        "heddle gcc -fopenmp -foffload=nvptx-none -foffload=-lm '-foffload-options=nvptx-none=-latomic -O3' whole.c",
    );
}

#[test]
fn disabled_offloading_makes_a_program_for_the_host_alone() {
    Project::new()
        .run("heddle gcc -fopenmp -foffload=disable whole.c; ./a.out; ldd a.out")
        .has(ON_HOST)
        .lacks("heddle");
}

#[test]
fn the_users_own_wrapper_still_runs() {
    let project = Project::new();
    project.write("log", "basename \"$1\" >> ran; exec \"$@\"");
    project
        .run("heddle gcc -fopenmp -wrapper sh,log whole.c; ./a.out; cat ran")
        .has(ON_DEVICE)
        .has("cc1\nas\ncollect2");
}

#[test]
fn remarks_come_only_when_asked_for_at_either_step() {
    let project = Project::new();
    project.run("heddle gcc -fopenmp -c scale.c factor.c main.c; heddle gcc -fopenmp *.o").is("");
    project.run("heddle gcc -fopenmp -fopt-info-omp *.o").has("scale.c:11:").has(": optimized: ");
    project.run("heddle gcc -fopenmp -fopt-info-omp=remarks *.o").is("");
    project.run("cat remarks").has("scale.c:11:");
    project.run("heddle gcc -fopenmp -fopt-info-omp -c scale.c; heddle gcc -fopenmp *.o").has("scale.c:11:");
}

#[test]
fn registers_are_reported_and_can_be_limited() {
    let project = Project::new();
    project.run("heddle gcc -fopenmp -fopt-info-omp whole.c").has("kernel has a block size of").has(" registers");
    project.run("heddle gcc -fopenmp -fopt-info-omp -mmax-registers=40 whole.c").has("limited to 40");
    project.run("grep -a maxnreg a.out").has(".maxnreg 40");
}

#[test]
fn a_dump_has_each_phase() {
    let files = Project::new().run("HEDDLE_DUMP=dump heddle gcc -fopenmp whole.c; ls dump");
    files.has("import.ir").has("lower.ir").has(".ll").has(".ptx").has("a.out.times");
}
