//! What the user is told about a launch: its warnings, and the faults of loads that the host makes for it.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use heddle_abi::launch::{Fitted, LoadPlace, Stage};

use super::evaluate::Evaluation;
use crate::error::{Error, Result, error, say};

/// A trap is explained by at most this many of the latest unreadable loads.
const REMEMBERED_LOADS: usize = 4;

pub fn before_stage(evaluation: &mut Evaluation, stage: &Stage) -> Result<()> {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if stage.fault.map_or(Ok(false), |fault| evaluation.word(fault).map(|word| word.value != 0))? {
        return Err(fault(evaluation));
    }
    for warning in &stage.warnings {
        if evaluation.word(warning.unless)?.value == 0 {
            let text = format!("warning: {}:{}: {}", warning.file, warning.line, warning.message);
            if PRINTED.lock().unwrap().insert(text.clone()) {
                say(text);
            }
        }
    }
    Ok(())
}

fn describe(&(address, place): &(u64, Option<&LoadPlace>)) -> String {
    let place = place.map(|place| format!(" at {}:{}", place.file, place.line)).unwrap_or_default();
    format!("read of address {address:#x}{place}, which is not in the device's memory")
}

/// The stage would have faulted, had the host not done its work.
#[cold]
pub fn fault(evaluation: &Evaluation) -> Error {
    let region = format!("the region at {}", evaluation.region.place());
    let Some(load @ &(address, place)) = evaluation.unreadable.first() else {
        return error!("device fault: the code ran into a trap").at(region);
    };
    let error = error!("device fault: {}", describe(load)).at(region);
    match evaluation.session.gpu.checker() {
        Some(checker) => {
            checker.unreadable(address, place, true);
            error
        }
        None => error.help("map what the pointer points to; `heddle check PROGRAM` names the variable"),
    }
}

/// The kernel traps if it gets to one of these.
pub fn remember_unreadable(evaluation: &mut Evaluation) {
    for load @ &(address, place) in &evaluation.unreadable {
        evaluation.session.gpu.checker().inspect(|checker| checker.unreadable(address, place, false));
        let (known, load) = (&mut evaluation.session.state.memory.unreadable, describe(load));
        if !known.contains(&load) {
            known.insert(0, load);
            known.truncate(REMEMBERED_LOADS);
        }
    }
}

pub fn report_fit(evaluation: &mut Evaluation, fitted: Fitted) -> Result<()> {
    let mut value = |value| evaluation.word(value).map(|word| word.value);
    let (asked_workers, asked_length) = (value(fitted.asked_workers)?, value(fitted.asked_vector_length)?);
    let (workers, length) = (value(fitted.workers)?, value(fitted.vector_length)?);
    let falls_short = |used, asked| used != 0 && used < asked;
    let region = evaluation.region;
    if (falls_short(workers, asked_workers) || falls_short(length, asked_length))
        && !region.reported_fit.swap(true, Ordering::Relaxed)
    {
        let clauses = |workers, length| {
            let clause = |(name, size): (&str, u64)| (size != 0).then(|| format!("{name}({size})"));
            [("num_workers", workers), ("vector_length", length)]
                .into_iter()
                .filter_map(clause)
                .collect::<Vec<_>>()
                .join(" ")
        };
        let (asked, used) = (clauses(asked_workers, asked_length), clauses(workers, length));
        say(format_args!(
            "warning: the region at {} asks for {asked}, and runs with {used}\n\
             note: a gang of this kernel holds at most {} threads on this GPU\n\
             help: ask for {used}, or drop the clauses and use -fopenacc-dim=:{}:{}",
            region.place(),
            evaluation.max_threads,
            workers.max(1),
            length.max(1),
        ));
    }
    Ok(())
}
