//! Builds and runs one test.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};

use crate::plan::{self, Build, Goal, Run};
use crate::suite::{Language, Test};

/// A test that prints without end must not fill the memory.
const LONGEST_OUTPUT: u64 = 16 << 20;
const LONGEST_REASON: usize = 200;
/// The first build also makes the plugin and the device library, and a build should not time out before a run would.
const SHORTEST_BUILD_LIMIT: f64 = 300.0;

const COMPILER_LIBRARIES: [&str; 4] = ["libgomp.so.1", "libgfortran.so.5", "libquadmath.so.0", "libatomic.so.1"];

/// How one step went.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// In one line.
    pub failure: Option<String>,
    /// The command and its output.
    pub log: String,
    pub seconds: f64,
}

pub struct Tools {
    /// None to test the compiler's own offloading.
    pub heddle: Option<PathBuf>,
    pub gcc: PathBuf,
    pub launcher: Vec<String>,
    pub library_dirs: Vec<PathBuf>,
    pub virtual_driver_dir: PathBuf,
    pub timeout: f64,
}

impl Tools {
    /// `output` is absolute.
    pub fn build(&self, test: &Test, build: &Build, output: &Path) -> Result<Step> {
        let mut words: Vec<OsString> = self.heddle.iter().map(OsString::from).collect();
        words.extend([self.compiler(test.language), test.path.clone()].map(OsString::from));
        words.extend(build.additional_sources.iter().map(OsString::from));
        words.extend(build.flags.iter().map(OsString::from));
        if self.heddle.is_none() {
            let libgfortran = (test.language == Language::Fortran).then_some("gfortran");
            let libraries = libgfortran.into_iter().chain(["m", "atomic"]);
            words.extend(libraries.map(|name| format!("-foffload-options=-l{name}").into()));
        }
        let last = match build.goal {
            Goal::Preprocess => "-E",
            Goal::Compile => "-S",
            Goal::Assemble => "-c",
            Goal::Link | Goal::Run => "-lm",
        };
        words.extend([last.into(), "-o".into(), output.into()]);
        let ended = execute(&words, &[], self.timeout.max(SHORTEST_BUILD_LIMIT))?;
        let failure = if build.errors.is_empty() {
            (!ended.succeeded()).then(|| format!("build failed: {}", ended.reason()))
        } else {
            missing_error(test, build, &ended)?
        };
        Ok(ended.into_step(failure))
    }

    pub fn run(&self, executable: &Path, run: &Run, device: &str) -> Result<Step> {
        let words: Vec<OsString> = self.launcher.iter().map(OsString::from).chain([executable.into()]).collect();
        let as_driver = Some(&self.virtual_driver_dir).filter(|_| self.heddle.is_none() && device == "virtual");
        let library_path = env::join_paths(as_driver.into_iter().chain(&self.library_dirs))?;
        let mut environment = vec![("HEDDLE_DEVICE", device.into()), ("LD_LIBRARY_PATH", library_path)];
        // GCC's own runtime falls back to the host in silence.
        if self.heddle.is_none() {
            environment.push(("OMP_TARGET_OFFLOAD", if device == "host" { "disabled" } else { "mandatory" }.into()));
        }
        environment.extend(run.environment.iter().map(|(name, value)| (name.as_str(), value.into())));
        let limit = run.timeout.unwrap_or(self.timeout) * run.timeout_factor.unwrap_or(1.0);
        let ended = execute(&words, &environment, limit)?;
        let failure = if ended.status.is_none() || !ended.succeeded() && !run.should_fail {
            Some(ended.reason())
        } else if ended.succeeded() && run.should_fail {
            Some("it should have failed".into())
        } else {
            let matches = plan::pattern(&run.output)?.is_match(&ended.output);
            (!matches).then(|| shorten(&format!("the output does not match {:?}", run.output)))
        };
        Ok(ended.into_step(failure))
    }

    /// The shared libraries of this GCC, which its programs need on a machine that has another or none.
    pub fn compiler_libraries(gcc: &Path) -> Vec<PathBuf> {
        let locate = |name| {
            let answer = Command::new(gcc).arg(format!("-print-file-name={name}")).output().ok()?.stdout;
            Some(PathBuf::from(OsStr::from_bytes(answer.trim_ascii()))).filter(|path| path.is_absolute())
        };
        COMPILER_LIBRARIES.into_iter().filter_map(locate).collect()
    }

    fn compiler(&self, language: Language) -> PathBuf {
        let driver = match language {
            Language::C => "gcc",
            Language::Cxx => "g++",
            Language::Fortran => "gfortran",
        };
        self.gcc.with_file_name(self.gcc.file_name().unwrap_or_default().to_string_lossy().replacen("gcc", driver, 1))
    }
}

fn missing_error(test: &Test, build: &Build, ended: &Ended) -> Result<Option<String>> {
    if ended.status.is_none_or(|status| status.success()) {
        return Ok(Some("the build should have ended in an error".into()));
    }
    let file = regex_lite::escape(&test.path.file_name().unwrap_or_default().to_string_lossy());
    for (line, text) in &build.errors {
        let is_at_line = *line == 0 || plan::pattern(&format!(r"{file}:{line}\b"))?.is_match(&ended.output);
        // Messages quote the source, and with it the directive's own pattern.
        let messages: Vec<&str> = ended.output.lines().filter(|line| !line.contains("dg-error")).collect();
        if !is_at_line || !plan::pattern(text)?.is_match(&messages.join("\n")) {
            return Ok(Some(format!("no error {text:?} at line {line}")));
        }
    }
    Ok(None)
}

struct Ended {
    command: String,
    /// None if its time ran out.
    status: Option<ExitStatus>,
    output: String,
    seconds: f64,
}

/// Runs in a folder of its own, where Fortran modules and scratch files disturb no other test.
fn execute(words: &[OsString], environment: &[(&str, OsString)], limit: f64) -> Result<Ended> {
    let (folder, mut file): (_, File) = (tempfile::tempdir()?, tempfile::tempfile()?);
    // Unlike killing the child, `timeout` ends the child's own children too.
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", &limit.to_string()]).args(words).envs(environment.iter().cloned());
    command.current_dir(&folder).stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?);
    let start = Instant::now();
    let status = command.status().context("cannot run `timeout`; install coreutils")?;
    let (seconds, mut output) = (start.elapsed().as_secs_f64(), Vec::new());
    file.rewind()?;
    file.take(LONGEST_OUTPUT).read_to_end(&mut output)?;
    let settings = environment.iter().map(|(name, value)| format!("{name}={}", value.display()));
    Ok(Ended {
        command: settings.chain(words.iter().map(|word| word.display().to_string())).collect::<Vec<_>>().join(" "),
        status: Some(status).filter(|status| status.success() || seconds < limit),
        output: String::from_utf8_lossy(&output).into_owned(),
        seconds,
    })
}

impl Ended {
    fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// How it ended, and the line of its output that most likely says why.
    fn reason(&self) -> String {
        let Some(status) = self.status else { return format!("timed out after {:.0} s", self.seconds) };
        let ending = status.signal().map_or(format!("exit {}", status.code().unwrap_or(0)), |n| format!("signal {n}"));
        let lines =
            || self.output.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("timeout:"));
        let marks = ["error", "Error", "undefined reference", "Assertion", "STOP"];
        let marked = lines().find(|line| marks.iter().any(|mark| line.contains(mark)));
        let panic = lines().skip_while(|line| !line.contains("panicked at")).take(2).collect::<Vec<_>>().join(" ");
        match Some(&*panic).filter(|text| !text.is_empty()).or(marked).or(lines().next_back()) {
            Some(line) => format!("{ending}: {}", shorten(line)),
            None => ending,
        }
    }

    fn into_step(self, failure: Option<String>) -> Step {
        Step { failure, log: format!("$ {}\n{}\n", self.command, self.output), seconds: self.seconds }
    }
}

fn shorten(line: &str) -> String {
    line.chars().take(LONGEST_REASON).collect()
}
