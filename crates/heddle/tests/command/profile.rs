//! `heddle profile`, and the variables behind it.

use serde_json::{Value, json};

use crate::Project;

fn wasteful() -> Project {
    let project = Project::new();
    project.run("heddle gcc -O2 -fopenmp wasteful.c");
    project
}

fn read(project: &Project, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(project.path(name)).unwrap()).unwrap()
}

#[test]
fn the_table_names_lines_variables_and_waste() {
    let printed = wasteful().run("heddle profile ./a.out 2>&1 | tr -s ' '");
    printed.has("wasteful.c:5 omp target ").has("wasteful.c:5 table 80.0 KiB 5 80.0 KiB 5 ");
    printed.has("wasteful.c:5 results - - 80.0 KiB 5 ");
    printed.has("waste: wasteful.c:5: `table` was mapped 5 times, and 4 times the host had not changed it");
    printed.has("`omp target data map(to: table)` around the loop");
    printed.has("`table` was copied back unchanged 5 times").has("use `map(to: table)`").lacks("`results` was");
}

#[test]
fn the_files_hold_the_figures_and_the_timeline() {
    let project = wasteful();
    project.run("heddle profile --json 'a, \"b\".json' --trace trace.json ./a.out");
    let figures = read(&project, "a, \"b\".json");
    let totals = ["version", "launches", "bytes_to_device", "bytes_to_host"].map(|name| &figures[name]);
    assert_eq!(json!(totals), json!([1, 5, 5 * 16384, 10 * 16384]));
    assert_eq!(figures["directives"][0]["line"], 5);
    assert!(figures["directives"][0]["kernels"][0]["registers"].as_u64().unwrap() > 0);
    assert_eq!(figures["waste"][0]["kind"], "copied-back-unchanged");
    let trace = read(&project, "trace.json");
    let count = |category: &str| trace.as_array().unwrap().iter().filter(|event| event["cat"] == category).count();
    assert_eq!(["host", "kernel", "copy"].map(count), [5, 5, 15]);
}

#[test]
fn variables_switch_it_on_for_each_rank() {
    let project = wasteful();
    project.run("./a.out; for off in 0 no False off; do HEDDLE_PROFILE=$off HEDDLE_LOG=$off ./a.out; done").is("");
    project.run("PMI_RANK=3 HEDDLE_PROFILE=1 HEDDLE_PROFILE_JSON=run.json ./a.out").has("profile of rank 3");
    assert_eq!(read(&project, "run.3.json")["rank"], 3);
    project.run("HEDDLE_DEVICE=host heddle profile ./a.out").has("nothing ran on a device");
    project.fail("heddle profile --json missing/run.json ./a.out").has("does not exist");
    project.run("HEDDLE_PROFILE_JSON=missing/run.json ./a.out").has("cannot write the profile");
    for log in ["HEDDLE_LOG=1", "GOMP_DEBUG=1"] {
        let printed = project.run(&format!("{log} ./a.out"));
        printed.has("`omp target` at wasteful.c:5: copy `table` (16384 bytes at ").has(": launch ").lacks("waste:");
    }
}

#[test]
fn a_run_without_a_device_says_so_and_leaves_no_old_figures() {
    let project = wasteful();
    project.run("heddle profile --json run.json ./a.out");
    project.run("HEDDLE_DEVICE=host heddle profile --json run.json ./a.out").has("nothing ran on a device");
    assert_eq!(read(&project, "run.json")["launches"], 0);
    project.run("heddle profile --json run.json true").has("no program on this machine left a profile");
    assert!(!project.path("run.json").exists());
    project.run("heddle profile sh -c 'exit 3' || echo status $?").has("status 3");
}

#[test]
fn each_program_of_a_script_keeps_its_figures() {
    let project = wasteful();
    project
        .run("heddle gcc -fopenmp whole.c -o whole; heddle profile --json run.json sh -c './a.out; ./whole; ./a.out'");
    let files = ["run.json", "run.program2.json", "run.program3.json"];
    assert_eq!(files.map(|name| read(&project, name)["launches"].clone()), [5, 1, 5]);
}

#[test]
fn a_source_name_need_not_be_utf_8() {
    let script = "cp wasteful.c $'caf\\xe9.c'; heddle gcc -fopenmp caf*.c; heddle profile ./a.out";
    Project::new().run(script).has("waste: caf\u{fffd}.c:5: `table` was mapped 5 times");
}
