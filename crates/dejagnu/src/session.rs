//! Takes each test from its source to its records, on all cores.
//!
//! Building and running are separate halves, joined by a [`Prepared`], so that they can be on different machines.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::execute::{Step, Tools};
use crate::expected::ExpectedFailures;
use crate::plan::{Build, Goal, Plan, Run};
use crate::report::{Case, Outcome, Record, Verdict};
use crate::suite::Test;

/// A test built with one set of options, for either GPUs or the host.
#[derive(Serialize, Deserialize)]
pub struct Prepared {
    test: String,
    options: String,
    on_gpu: bool,
    /// Of the build.
    outcome: Outcome,
    /// The executable's name in the folder of the build, if there is one to run.
    program: Option<(PathBuf, Run)>,
}

pub struct Session {
    pub tools: Tools,
    pub devices: Vec<String>,
    pub has_gpu: bool,
    pub expected: ExpectedFailures,
    pub logs: Option<PathBuf>,
    pub quiet: bool,
}

impl Session {
    /// Builds `test` into `folder`, as seldom as its directives allow. `number` makes the executables' names unique.
    pub fn prepare(&self, test: &Test, options: &str, folder: &Path, number: usize) -> Result<Vec<Prepared>> {
        let mut built: Option<(Build, PathBuf, Step)> = None;
        let mut prepare_for = |on_gpu: bool| -> Result<_> {
            let plan = match Plan::of(test, options, on_gpu) {
                Ok(Plan { unsupported: Some(why), .. }) => {
                    return Ok((Outcome::untried(Verdict::Unsupported, why), None));
                }
                Err(error) => return Ok((Outcome::untried(Verdict::Unresolved, format!("{error:#}")), None)),
                Ok(plan) => plan,
            };
            let (_, name, step) = match built.take().filter(|(build, ..)| *build == plan.build) {
                Some(same) => built.insert(same),
                None => {
                    let kind = if on_gpu { "gpu" } else { "host" };
                    let name = format!("{number}-{}-{kind}", test.path.file_stem().unwrap_or_default().display());
                    let step = self.tools.build(test, &plan.build, &folder.join(&name))?;
                    built.insert((plan.build.clone(), name.into(), step))
                }
            };
            let outcome = outcome_of(step.clone()).expecting(plan.build_xfail.as_deref());
            let runs = outcome.verdict == Verdict::Pass && plan.build.goal == Goal::Run && plan.build.errors.is_empty();
            Ok((outcome, runs.then(|| (name.clone(), plan.run))))
        };
        let kinds = [true, false].into_iter().filter(|&on_gpu| self.devices_of(on_gpu).next().is_some());
        let prepared = kinds.map(|on_gpu| {
            let (outcome, program) = prepare_for(on_gpu)?;
            Ok(Prepared { test: test.name.clone(), options: options.to_owned(), on_gpu, outcome, program })
        });
        prepared.collect()
    }

    /// Runs it on each device of its kind.
    pub fn run(&self, prepared: &Prepared, folder: &Path) -> Result<Vec<Record>> {
        let run_on = |device: &String| {
            let outcome = match &prepared.program {
                None => prepared.outcome.clone(),
                Some(_) if device == "cuda" && !self.has_gpu => {
                    Outcome::untried(Verdict::Unsupported, "skipped: no GPU")
                }
                Some((name, run)) => {
                    let mut step = self.tools.run(&folder.join(name), run, device)?;
                    step.log.insert_str(0, &prepared.outcome.log);
                    step.seconds += prepared.outcome.seconds;
                    outcome_of(step).expecting(run.xfail.as_deref())
                }
            };
            self.record(prepared, device, outcome)
        };
        self.devices_of(prepared.on_gpu).map(run_on).collect()
    }

    /// The record of its build alone. A listed failure may be one of the run, so a good build is no surprise.
    pub fn record_build(&self, prepared: &Prepared) -> Result<Record> {
        let device = self.devices_of(prepared.on_gpu).next().filter(|_| prepared.program.is_none());
        self.record(prepared, device.map_or(NOT_RUN, String::as_str), prepared.outcome.clone())
    }

    fn record(&self, prepared: &Prepared, device: &str, outcome: Outcome) -> Result<Record> {
        let case = Case { test: prepared.test.clone(), options: prepared.options.clone(), device: device.to_owned() };
        let outcome = outcome.expecting(self.expected.reason_for(&case).filter(|_| device != NOT_RUN));
        let mut record = Record { case, outcome };
        if !self.quiet || record.outcome.verdict != Verdict::Pass {
            println!("{record}");
        }
        if let Some(folder) = &self.logs {
            let Case { test, options, device } = &record.case;
            let name = format!("{}{options}.{device}.log", test.trim_start_matches(['.', '/'])).replace(' ', "");
            let path = folder.join(name.replace('/', "_"));
            let text = format!("{}{record}\n", record.outcome.log);
            fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
        if record.outcome.verdict.is_expected() {
            record.outcome.log = String::new();
        }
        Ok(record)
    }

    fn devices_of(&self, on_gpu: bool) -> impl Iterator<Item = &String> {
        self.devices.iter().filter(move |device| (*device != "host") == on_gpu)
    }
}

const NOT_RUN: &str = "no device";

fn outcome_of(Step { failure, log, seconds }: Step) -> Outcome {
    let verdict = if failure.is_some() { Verdict::Fail } else { Verdict::Pass };
    Outcome { verdict, reason: failure.unwrap_or_default(), log, seconds }
}

/// The results of `work` for each item and its index, joined in the order of the items.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(usize, &T) -> Result<Vec<R>> + Sync,
) -> Result<Vec<R>> {
    let (queue, results) = (Mutex::new(items.iter().enumerate()), Mutex::new(Vec::new()));
    let next = || queue.lock().expect("no worker panics").next();
    thread::scope(|scope| {
        for _ in 0..threads.min(items.len()) {
            scope.spawn(|| {
                while let Some((index, item)) = next() {
                    let result = work(index, item);
                    results.lock().expect("no worker panics").push((index, result));
                }
            });
        }
    });
    let mut results = results.into_inner().expect("no worker panics");
    results.sort_by_key(|(index, _)| *index);
    let lists = results.into_iter().map(|(_, result)| result).collect::<Result<Vec<_>>>()?;
    Ok(lists.into_iter().flatten().collect())
}
