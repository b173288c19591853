//! Writes the profile when the program ends.

use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Serializer;

use super::record::{MAX_SPANS, Profile};
use super::{profile, report, timing};
use crate::error::say;
use crate::settings::{ProfileSettings, SETTINGS};

/// What Open MPI, MPICH, other PMIx launchers and Slurm set.
const RANK_VARIABLES: [&str; 4] = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"];

/// A library's destructors run after those of the program that needs it, which may still offload.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_END: extern "C" fn() = write_all;

extern "C" fn write_all() {
    // The other settings may be malformed in a program that never offloads.
    let settings = std::sync::LazyLock::get(&SETTINGS).map_or_else(ProfileSettings::read, |all| all.profile.clone());
    if !settings.is_on() {
        return;
    }
    timing::read_all();
    let profile = profile();
    // A forked child has only its parent's figures.
    if profile.process != std::process::id() {
        return;
    }
    let rank = RANK_VARIABLES.iter().find_map(|name| std::env::var(name).ok());
    let rank = rank.as_deref().filter(|rank| rank.parse::<u64>().is_ok());
    let program = settings.roll.as_deref().map_or(1, |roll| sign(roll, rank));
    if settings.table {
        print_tables(&profile, rank);
    }
    if let Some(path) = &settings.json {
        save(&path_for(path, program, rank), |out| serde_json::to_writer_pretty(out, &report::summary(&profile, rank)));
    }
    if let Some(path) = &settings.trace {
        save(&path_for(path, program, rank), |out| {
            serde_json::Serializer::new(out).collect_seq(report::timeline(&profile))
        });
        if profile.spans.as_ref().is_some_and(|spans| spans.len() == MAX_SPANS) {
            say(format_args!("warning: the timeline holds only the first {MAX_SPANS} events"));
        }
    }
}

fn print_tables(profile: &Profile, rank: Option<&str>) {
    let whose = rank.map(|rank| format!(" of rank {rank}")).unwrap_or_default();
    if profile.directives.is_empty() {
        let help = "without a GPU, HEDDLE_DEVICE=virtual still shows the launches and the transfers";
        return say(format_args!("profile{whose}: nothing ran on a device\nhelp: {help}"));
    }
    let mut text = vec![];
    _ = report::tables(profile, &mut text);
    let (elapsed, text) = (profile.began.elapsed(), String::from_utf8_lossy(&text));
    say(format_args!("profile{whose}, over {elapsed:.1?} from the first use of a device\n{}", text.trim_end()));
}

/// Leaves a file in the folder that `heddle profile` has made. Returns this program's number in the run, from 1.
fn sign(roll: &Path, rank: Option<&str>) -> u32 {
    let is_taken = |number: &u32| {
        let claim = std::fs::File::create_new(roll.join(format!("{number}.{}", rank.unwrap_or_default())));
        claim.is_err_and(|why| why.kind() == io::ErrorKind::AlreadyExists)
    };
    (1..u32::MAX).find(|number| !is_taken(number)).unwrap_or(1)
}

/// Each rank and each program has its own file: `run.json` becomes `run.3.json`, or `run.program2.json`.
fn path_for(path: &Path, program: u32, rank: Option<&str>) -> PathBuf {
    let parts: Vec<_> =
        (program > 1).then(|| format!("program{program}")).into_iter().chain(rank.map(Into::into)).collect();
    if parts.is_empty() || path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return path.into();
    }
    path.with_extension(parts.join(".")).with_added_extension(path.extension().unwrap_or_default())
}

fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> serde_json::Result<()>) {
    let write_to = |file: &std::fs::File| {
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        writeln!(out)?;
        out.flush()
    };
    let replace = || -> io::Result<()> {
        // Such as /dev/stdout, or a link.
        if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
            return write_to(&std::fs::File::create(path)?);
        }
        let usual = std::fs::Permissions::from_mode(0o666);
        let file = tempfile::Builder::new().permissions(usual).tempfile_in(path.parent().unwrap_or(path))?;
        write_to(file.as_file())?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    if let Err(why) = replace() {
        say(format_args!("error: cannot write the profile to {}: {why}", path.display()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_get_files_of_their_own() {
        assert_eq!(path_for("a/run.json".as_ref(), 1, Some("3")), Path::new("a/run.3.json"));
        assert_eq!(path_for("run".as_ref(), 1, Some("3")), Path::new("run.3"));
        assert_eq!(path_for("run.json".as_ref(), 1, None), Path::new("run.json"));
        assert_eq!(path_for("run.json".as_ref(), 2, Some("3")), Path::new("run.program2.3.json"));
    }
}
