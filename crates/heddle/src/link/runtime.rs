//! What the link knows of the runtime library.

use std::collections::BTreeSet;

use anyhow::Result;

use super::elf;
use crate::embedded;

/// The runtime defines these only to watch them on their way to libgomp, so they alone are no reason to link it.
const HOOKS: [&str; 5] = ["GOMP_task", "GOMP_teams", "GOMP_barrier", "GOMP_loop", "GOMP_sections"];

/// The runtime's functions among `names`.
pub fn functions_among<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<BTreeSet<&'a str>> {
    let is_candidate = |name: &&str| !HOOKS.iter().any(|hook| name.starts_with(hook));
    let exports = elf::exports(embedded::runtime_library())?;
    Ok(names.into_iter().filter(is_candidate).filter(|name| exports.contains(name.as_bytes())).collect())
}

/// C source that makes a shared library's calls to `functions` reach the runtime, whatever was loaded before it.
pub fn forwarders(functions: &BTreeSet<&str>) -> String {
    let contested = functions.iter().filter(|name| !name.contains("heddle_"));
    contested.fold(include_str!("forward.h").to_owned(), |source, name| source + &format!("FORWARD({name})\n"))
}
