//! Instruction sets, PTX versions and devices.

use crate::{ON_DEVICE, ON_HOST, Project};

#[test]
fn each_target_gets_its_header_and_its_shuffles() {
    let project = Project::new();
    project.run("heddle gcc -O2 -fopenmp -c whole.c");
    for (flags, isa, version) in [
        ("", 70, "6.0"),
        ("-misa=sm_30 -mptx=3.1", 30, "3.1"),
        ("-misa=sm_35", 35, "6.0"),
        ("-foffload-options=nvptx-none=-march=sm_53", 53, "6.0"),
        ("-foffload=-misa=sm_75", 75, "6.3"),
        ("-misa=sm_70 -mptx=7.0", 70, "7.0"),
        ("-march-map=sm_81", 80, "7.0"),
        ("-misa=sm_86", 86, "7.1"),
        ("-misa=sm_89", 89, "7.8"),
        ("-misa=sm_90", 90, "7.8"),
    ] {
        let printed = project.run(&format!("heddle gcc -fopenmp {flags} whole.o; ./a.out; heddle ptx a.out"));
        printed.has(ON_DEVICE).has(&format!(".target sm_{isa}")).has(&format!(".version {version}")).has("shfl.");
        assert_eq!(printed.0.contains("shfl.sync"), version != "3.1", "{flags}");
    }
}

#[test]
fn impossible_targets_are_errors_before_anything_is_compiled() {
    let project = Project::new();
    project.fail("heddle gcc -fopenmp -c whole.c -misa=sm_80 -mptx=6.3").has("needs PTX 7.0");
    project.fail("heddle gcc -fopenmp -c whole.c -misa=sm_71").has("sm_71").has("sm_75");
    project.fail("heddle gcc -fopenmp -c whole.c -foffload=amdgcn-amdhsa").has("not supported");
    assert!(!project.path("whole.o").exists());
}

#[test]
fn the_native_target_is_that_of_the_drivers_gpu() {
    let driver = "LD_LIBRARY_PATH=$(heddle runtime-dir)/virtual";
    let build = format!("{driver} heddle gcc -fopenmp -misa=native whole.c; heddle ptx a.out | grep -o 'sm_[0-9]*'");
    let project = Project::new();
    project.run(&build).is(project.run("{ heddle doctor || true; } | grep ^virtual | grep -o 'sm_[0-9]*'").0.trim());
}

#[test]
fn the_isa_selector_follows_the_flag_at_either_step() {
    let project = Project::new();
    project.run("heddle gcc -fopenmp -misa=sm_53 -c isa.c; heddle gcc -fopenmp isa.o; ./a.out").is("53");
    project.run("heddle gcc -fopenmp -misa=sm_80 isa.o; ./a.out").is("80");
}

#[test]
fn objects_for_different_targets_link_together() {
    let compile = "heddle gcc -fopenmp -c -misa=sm_30 -mptx=3.1 scale.c; heddle gcc -fopenmp -c -misa=sm_80 factor.c";
    let printed = Project::new().run(&format!("{compile}; heddle gcc -fopenmp main.c *.o; ./a.out; heddle ptx a.out"));
    printed.has(ON_DEVICE).has(".target sm_80");
}

#[test]
fn one_executable_runs_on_the_device_or_the_host() {
    let printed = Project::new().run("heddle gcc -fopenmp whole.c; ./a.out; HEDDLE_DEVICE=host ./a.out");
    printed.is(&format!("{ON_DEVICE}\n{ON_HOST}"));
}

#[test]
fn the_ptx_has_line_tables() {
    Project::new().run("heddle gcc -g -O2 -fopenmp whole.c; heddle ptx a.out").has(".loc").has("scale.c\"");
}

#[test]
fn ptxas_is_heeded_only_if_it_knows_the_target() {
    let project = Project::new();
    project.run("heddle gcc -fopenmp -c whole.c; mkdir -p cuda/bin");
    let link = "chmod +x cuda/bin/ptxas; CUDA_HOME=cuda heddle gcc -fopenmp whole.o";
    project.write("cuda/bin/ptxas", "#!/bin/sh\necho 'line 9; error: no good' >&2; exit 1").fail(link).has("no good");
    let too_old = "#!/bin/sh\necho \"Value 'sm_70' is not defined for option 'gpu-name'\" >&2; exit 1";
    project.write("cuda/bin/ptxas", too_old).run(link).is("");
}
