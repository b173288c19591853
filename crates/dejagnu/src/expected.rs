//! The file of expected failures.
//!
//! A line is `TEST [CONDITION...]: REASON`. A condition is a device or an option, and all must hold.

use std::path::Path;

use anyhow::{Context, Result};

use crate::report::Case;
use crate::suite;

#[derive(Default)]
pub struct ExpectedFailures(Vec<Expectation>);

struct Expectation {
    test: String,
    conditions: Vec<String>,
    reason: String,
}

impl ExpectedFailures {
    pub fn read(path: &Path) -> Result<ExpectedFailures> {
        let text = suite::read_text(path)?;
        let parse = |line| {
            Expectation::parse(line)
                .with_context(|| format!("{}: expected `TEST: REASON`, not `{line}`", path.display()))
        };
        Ok(ExpectedFailures(suite::significant_lines(&text).map(parse).collect::<Result<_>>()?))
    }

    pub fn reason_for(&self, case: &Case) -> Option<&str> {
        let holds = |condition: &String| *condition == case.device || case.options.split(' ').any(|o| o == condition);
        let applies =
            |line: &&Expectation| Path::new(&case.test).ends_with(&line.test) && line.conditions.iter().all(holds);
        self.0.iter().find(applies).map(|line| line.reason.as_str())
    }
}

impl Expectation {
    fn parse(line: &str) -> Option<Expectation> {
        let (subject, reason) = line.split_once(": ")?;
        let mut words = subject.split_whitespace().map(str::to_owned);
        Some(Expectation { test: words.next()?, conditions: words.collect(), reason: reason.trim().to_owned() })
    }
}
