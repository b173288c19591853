//! Random nested types, aliases, sections and sequences of data directives must do what a plain model of the
//! specifications says. Each program checks the host's values against the model's as it goes.
//!
//! `SEEDS=100..500 cargo test --test data_environment` tries other programs, `HEDDLE_DEVICE=cuda` a real GPU, and
//! `FC` another gfortran. A program that fails is left in its folder.

mod model;
mod objects;
mod program;

use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const DEFAULT_SEEDS: Range<u64> = 0..6;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Api {
    OpenAcc,
    OpenMp,
}

fn succeed(command: &mut Command) -> Result<String, String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(text) } else { Err(format!("{}\n{text}", output.status)) }
}

fn check(api: Api, flag: &str, seed: u64) -> Result<(), String> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("data{flag}-{seed}"));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("random.f90"), program::generate(api, seed)).unwrap();
    let (compiler, level) = (env::var_os("FC").unwrap_or("gfortran".into()), ["-O0", "-O1"][(seed % 4 / 3) as usize]);
    let mut build = Command::new(env!("CARGO_BIN_EXE_heddle"));
    build.arg(compiler).args([flag, level, "-ffree-line-length-none", "random.f90"]).current_dir(&folder);
    let mut run = Command::new("timeout");
    run.arg("120").arg(folder.join("a.out")).env("OMP_TARGET_OFFLOAD", "mandatory");
    run.env("HEDDLE_DEVICE", env::var_os("HEDDLE_DEVICE").unwrap_or("virtual".into()));
    match succeed(&mut build).and_then(|_| succeed(&mut run)) {
        Ok(output) if output == "ok\n" => fs::remove_dir_all(&folder).map_err(|error| error.to_string()),
        Ok(problem) | Err(problem) => Err(format!("{}: {problem}", folder.display())),
    }
}

fn test(api: Api, flag: &str) {
    let seeds = env::var("SEEDS").map_or(DEFAULT_SEEDS, |text| {
        let (start, end) = text.split_once("..").expect("SEEDS=FIRST..END");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let failures = Vec::from_iter(seeds.filter_map(|seed| check(api, flag, seed).err()));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn openacc() {
    test(Api::OpenAcc, "-fopenacc");
}

#[test]
fn openmp() {
    test(Api::OpenMp, "-fopenmp");
}
