//! `heddle setup`: gets what is missing, for this user or as an installation that all users share.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::link::llvm;
use crate::scratch::Scratch;
use crate::{doctor, nvidia, process, store};

#[derive(clap::Args)]
pub struct Arguments {
    /// Make a read-only installation in this folder, for the compilers in PATH
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Some(prefix) = arguments.prefix else { return fetch().and_then(|()| doctor::run()) };
    let prefix = path::absolute(prefix)?;
    install(&prefix).with_context(|| format!("cannot install in {}", prefix.display()))
}

fn fetch() -> Result<()> {
    if nvidia::libdevice().is_none() {
        println!("Fetching libdevice and ptxas from NVIDIA's wheel, under NVIDIA's licence.");
        nvidia::fetch()?;
    }
    Ok(())
}

/// What an earlier run put there stays, since programs name its runtime.
fn install(prefix: &Path) -> Result<ExitCode> {
    // SAFETY: it has no preconditions. Others must be able to enter every folder that is made.
    unsafe { libc::umask(0o022) };
    let (commands, folders) = (prefix.join("bin"), prefix.join(store::INSTALLED));
    [&commands, &folders].into_iter().try_for_each(fs::create_dir_all)?;
    let library = llvm::library()?;
    store::fill_installation(folders.clone());
    fetch()?;
    nvidia::keep_copies()?;
    keep_llvm(&library, &folders.join(llvm::INSTALLED_LIBRARY))?;
    let status = doctor::run()?;
    if status == ExitCode::SUCCESS {
        replace(&commands.join("heddle"), |new| fs::copy(process::this_program()?, new).map(drop).map_err(Into::into))?;
        for (compiler, _) in doctor::COMPILERS {
            replace(&commands.join(format!("heddle-{compiler}")), |new| Ok(symlink("heddle", new)?))?;
        }
        [commands.join("heddle"), folders].iter().try_for_each(|it| make_read_only(it))?;
        println!("Put {} in PATH.", commands.display());
    }
    Ok(status)
}

/// Users find the system's LLVM themselves, and cannot reach one in somebody's home.
fn keep_llvm(library: &Path, place: &Path) -> Result<()> {
    let library = fs::canonicalize(library)?;
    let is_private = dirs::home_dir().is_some_and(|home| library.starts_with(home));
    if library == fs::canonicalize(place).unwrap_or_default()
        || (library.starts_with("/usr") && env::var_os("HEDDLE_LLVM").is_none())
    {
        return Ok(());
    }
    replace(place, |new| Ok(if is_private { fs::copy(&library, new).map(drop) } else { symlink(&library, new) }?))
}

/// Builds that are running keep the old file.
fn replace(path: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let scratch = Scratch::inside(&path.with_file_name(""))?;
    let new = scratch.path().join("new");
    make(&new)?;
    Ok(fs::rename(new, path)?)
}

/// Folders stay writable by their owner, who may add to the installation, move it or remove it.
fn make_read_only(root: &Path) -> Result<()> {
    for entry in WalkDir::new(root) {
        let entry = entry?;
        let is_executable = entry.metadata()?.permissions().mode() & 0o100 != 0;
        if entry.path().extension().is_some_and(|it| it == "lock") {
            fs::remove_file(entry.path())?;
        } else if entry.file_type().is_file() {
            fs::set_permissions(entry.path(), Permissions::from_mode(if is_executable { 0o555 } else { 0o444 }))?;
        }
    }
    Ok(())
}
