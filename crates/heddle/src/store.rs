//! Heddle's folders in the user's home.
//!
//! A folder is named after its contents and never changes once it exists, so readers need no lock.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// For what can be made again at any time.
pub fn cache_dir() -> Result<PathBuf> {
    let cache = dirs::cache_dir().context("no home folder; set XDG_CACHE_HOME")?.join("heddle");
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&cache);
    made.with_context(|| format!("cannot create {}; set XDG_CACHE_HOME to a writable folder", cache.display()))?;
    Ok(cache)
}

/// For what linked programs and later builds rely on.
pub fn data_dir() -> Result<PathBuf> {
    Ok(dirs::data_dir().context("no home folder; set XDG_DATA_HOME")?.join("heddle"))
}

/// The name of a folder that is made from `inputs`.
pub fn name(what: &str, inputs: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    format!("{what}-{:016x}", hasher.finish())
}

/// Returns `parent/name`, first having `fill` make its contents if it does not exist. The folder appears whole or not
/// at all, and of many processes that ask at once only one does the work.
pub fn ensure(parent: &Path, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = parent.join(name);
    if folder.is_dir() {
        return Ok(folder);
    }
    let cannot_create = || format!("cannot create {}", folder.display());
    fs::create_dir_all(parent).with_context(cannot_create)?;
    let lock = File::create(parent.join(format!(".{name}.lock"))).with_context(cannot_create)?;
    // Cluster file systems may have no locks. Then work is repeated, and the rename still picks one winner.
    let _ = lock.lock();
    if !folder.is_dir() {
        let scratch = tempfile::tempdir_in(parent).with_context(cannot_create)?;
        let contents = scratch.path().join(name);
        fs::create_dir(&contents).with_context(cannot_create)?;
        fill(&contents)?;
        let renamed = fs::rename(&contents, &folder);
        if !folder.is_dir() {
            renamed.with_context(cannot_create)?;
        }
    }
    Ok(folder)
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let folder_made = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder_made.and_then(|()| fs::write(path, contents)).with_context(|| format!("cannot write {}", path.display()))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};
    use std::thread;

    use anyhow::bail;

    use super::*;

    #[test]
    fn many_callers_fill_a_folder_once() {
        let (parent, fills) = (tempfile::tempdir().unwrap(), AtomicU32::new(0));
        let fill = |folder: &Path| write(&folder.join("file"), fills.fetch_add(1, Ordering::SeqCst).to_string());
        thread::scope(|scope| {
            for _ in 0..8 {
                scope
                    .spawn(|| assert_eq!(read(&ensure(parent.path(), "a", fill).unwrap().join("file")).unwrap(), b"0"));
            }
        });
        assert_eq!(fills.into_inner(), 1);
    }

    #[test]
    fn a_failure_leaves_no_folder() {
        let parent = tempfile::tempdir().unwrap();
        assert!(ensure(parent.path(), "a", |_| bail!("no")).is_err());
        assert!(!parent.path().join("a").exists());
    }
}
