//! Allowances for programs built by GCC's own offloading.

use heddle_findings::{Action, Event, Finding, Problem};

/// Parts of the paths in the line tables of GCC's device libraries.
const LIBRARIES: [&str; 2] = ["/libgomp/", "/newlib/"];

/// GCC's libraries race on their own state, and its atomic reads and writes are plain ones beside a fence.
pub fn is_expected(finding: &Finding) -> bool {
    let is_gccs = |event: &Event| {
        let is_in_library = event.place.file.iter().any(|file| LIBRARIES.iter().any(|it| file.contains(it)));
        is_in_library || event.action == Action::Update
    };
    let is_race = matches!(finding.problem, Problem::Race | Problem::QueueRace);
    is_race && finding.at.directive.is_none() && finding.earlier.iter().chain([&finding.at]).any(is_gccs)
}
