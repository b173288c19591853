//! Runs `heddle check` on wrong programs, whose reports are in `expected`, and on right ones.
//!
//! `HEDDLE_BLESS=1` rewrites the expectations.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

/// The numbers after these depend on the shape of a launch.
const VARYING: [&str; 6] = ["team ", "thread ", "seen ", "repeats ", "at byte ", "index "];

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/check").join(name)
}

fn cases(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases").join(name)
}

fn sources_in(folder: PathBuf) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut sources: Vec<PathBuf> = paths.filter(|path| compiler(path).is_some()).collect();
    sources.sort();
    assert!(!sources.is_empty());
    sources
}

fn compiler(source: &Path) -> Option<&'static str> {
    match source.extension()?.to_str()? {
        "c" => Some("gcc"),
        "cpp" => Some("g++"),
        "f90" => Some("gfortran"),
        _ => None,
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

struct Program {
    folder: TempDir,
    name: String,
    source: String,
}

impl Program {
    fn build(path: &Path, options: &[&str]) -> Program {
        let (name, source) = (path.file_name().unwrap().display().to_string(), fs::read_to_string(path).unwrap());
        let program = Program { folder: tempfile::tempdir().unwrap(), name, source };
        fs::write(program.folder.path().join(&program.name), &program.source).unwrap();
        let flags = program.source.lines().next().unwrap().split_once("flags: ").unwrap().1.split(' ');
        let arguments =
            [compiler(path).unwrap(), &program.name, "-lm"].into_iter().chain(flags).chain(options.to_vec());
        let output = program.heddle(&arguments.collect::<Vec<_>>());
        assert!(output.status.success(), "{}", text(&output.stderr));
        program
    }

    fn heddle(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_heddle"));
        command.args(arguments).current_dir(&self.folder).env_remove("LD_LIBRARY_PATH").env_remove("HEDDLE_DEVICE");
        command.output().unwrap()
    }

    fn check(&self, options: &[&str]) -> (Output, Value) {
        let output = self.heddle(&[&["check", "--json", "report.json"], options, &["./a.out"]].concat());
        let json = fs::read(self.folder.path().join("report.json")).unwrap_or_else(|_| panic!("{output:?}"));
        (output, serde_json::from_slice(&json).unwrap())
    }
}

/// The report alone, without what the runtime said as the program died.
fn normalized(messages: &str) -> String {
    let mut report = messages[messages.find("error[").unwrap_or(0)..].to_owned();
    for lead in VARYING {
        let mut parts = report.split(lead);
        let first = parts.next().unwrap().to_owned();
        report = parts.fold(first, |text, part| {
            let rest = part.trim_start_matches(|character: char| character.is_ascii_digit());
            text + lead + if rest.len() < part.len() { "N" } else { "" } + rest
        });
    }
    report
}

/// Returns what is wrong with the report.
fn check_wrong(path: &Path) -> Option<String> {
    let program = Program::build(path, &["-O2", "-fsanitize=offload"]);
    let (output, json) = program.check(&[]);
    let (report, findings) = (normalized(&text(&output.stderr)), json["findings"].as_array().unwrap());
    let snapshot = folder("expected").join(&program.name).with_extension("txt");
    if env::var_os("HEDDLE_BLESS").is_some() {
        fs::write(&snapshot, &report).unwrap();
    }
    let sides = || findings.iter().flat_map(|it| [&it["at"], &it["earlier"], &it["at"]["callers"][0]]);
    let mut bugs = (1..).zip(program.source.lines()).filter(|(_, line)| line.ends_with("BUG"));
    let finds_all = bugs.all(|(line, _)| sides().any(|side| side["line"] == line && side["file"] == *program.name));
    let is_right =
        finds_all && output.status.code() == Some(1) && fs::read_to_string(snapshot).is_ok_and(|it| it == report);
    (!is_right).then(|| format!("{}: {}\n{report}", program.name, output.status))
}

fn check_right(path: &Path) -> Option<String> {
    let (output, json) = Program::build(path, &["-O2"]).check(&[]);
    let is_right = output.status.success() && json["findings"] == Value::Array(Vec::new());
    (!is_right || !text(&output.stdout).contains("ok")).then(|| format!("{}: {output:?}", path.display()))
}

fn all(folder: PathBuf, check: fn(&Path) -> Option<String>) {
    let failures: Vec<String> = sources_in(folder).iter().filter_map(|path| check(path)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_buggy_cases_are_reported_at_their_lines() {
    all(cases("buggy"), check_wrong);
}

#[test]
fn other_wrong_programs_are_too() {
    all(folder("wrong"), check_wrong);
}

#[test]
fn the_hosts_mistakes_are_found_in_an_ordinary_build() {
    for (name, kind) in [
        ("acc_lost_write.f90", "lost-write"),
        ("acc_overwritten_on_host.c", "overwritten-on-host"),
        ("omp_host_uses_device_address.c", "device-pointer"),
        ("omp_region_in_use_device_addr.f90", "device-pointer"),
    ] {
        let (_, json) = Program::build(&folder("wrong").join(name), &["-O2"]).check(&[]);
        assert_eq!(json["findings"][0]["kind"], kind, "{name}");
    }
}

#[test]
fn the_correct_cases_have_no_findings() {
    all(cases(""), check_right);
    all(cases("core"), check_right);
}

#[test]
fn programs_that_come_close_to_a_finding_have_none_even_on_the_host() {
    for path in sources_in(folder("right")) {
        let (output, _) = Program::build(&path, &["-O2", "-fsanitize=offload"]).check(&[]);
        assert_eq!(text(&output.stderr), "heddle check: no findings with seed 1\n", "{}", path.display());
        assert_eq!(text(&output.stdout), "ok\n");
    }
}

#[test]
fn json_names_the_variable_and_the_thread() {
    let (_, json) = Program::build(&cases("buggy/omp_read_past_section.c"), &["-O0"]).check(&[]);
    let finding = &json["findings"][0];
    assert_eq!((&json["version"], &json["status"]), (&1.into(), &0.into()));
    assert_eq!((&finding["kind"], &finding["offset"]), (&"out-of-bounds".into(), &800.into()));
    assert_eq!((&finding["variable"]["name"], &finding["variable"]["origin"]["line"]), (&"x".into(), &8.into()));
    assert!(finding["at"]["team"].is_u64() && finding["at"]["thread"].is_u64() && finding["help"].is_string());
}

#[test]
fn a_seed_repeats_its_schedule() {
    let program = Program::build(&cases("buggy/omp_race_missing_reduction.c"), &["-O2"]);
    let reports = ["1", "1", "2", "3", "4"].map(|seed| program.check(&["--seed", seed]).1["findings"].clone());
    assert_eq!(reports[0], reports[1]);
    assert!(reports.iter().any(|report| *report != reports[0]));
}

#[test]
fn without_findings_the_status_is_the_programs() {
    let program = Program { folder: tempfile::tempdir().unwrap(), name: String::new(), source: String::new() };
    let output = program.heddle(&["check", "sh", "-c", "exit 3"]);
    assert_eq!(output.status.code(), Some(3));
    assert!(text(&output.stderr).contains("nothing was checked"));
    assert!(text(&program.heddle(&["check", "./absent"]).stderr).contains("cannot run ./absent"));
}
