//! Compiled device code, kept for later links under a digest of all that went into it.
//!
//! Entries appear whole and carry a checksum, so links need no lock and may lose any entry at any time. A cache that
//! cannot be read or written only costs time.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::Hash;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, path};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::store;

const DEFAULT_BYTES: u64 = 1 << 30;
/// A link trims only the folders that it has added to, so that it need not list the whole cache.
const FOLDERS: u128 = 16;

pub type Key = u128;

pub fn key(inputs: impl Hash) -> Key {
    let mut hasher = Xxh3::new();
    inputs.hash(&mut hasher);
    hasher.digest128()
}

/// Changes whenever the file does, even if its time of modification is set back.
pub fn stamp(file: &Path) -> Result<impl Hash + use<>> {
    let metadata = fs::metadata(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok((path::absolute(file)?, metadata.len(), metadata.modified()?, metadata.ctime(), metadata.ctime_nsec()))
}

pub struct Cache {
    /// `None` if it is turned off.
    folder: Option<PathBuf>,
    bytes: u64,
}

impl Cache {
    pub fn open() -> Result<Cache> {
        let parse = |text: String| {
            let size = parse_size::Config::new().with_binary().parse_size(&text).ok();
            size.with_context(|| format!("HEDDLE_CACHE_SIZE is '{text}', but must be a size such as 500M, or 0"))
        };
        let bytes = env::var("HEDDLE_CACHE_SIZE").map_or(Ok(DEFAULT_BYTES), parse)?;
        Ok(Cache { folder: store::cache_dir().ok().filter(|_| bytes > 0).map(|it| it.join("kernels")), bytes })
    }

    fn path(&self, key: Key) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{:x}/{key:032x}", key % FOLDERS)))
    }

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let path = self.path(key)?;
        let entry = fs::read(&path).ok()?;
        let (checksum, contents) = entry.split_first_chunk()?;
        // The entries that were used last stay longest.
        let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        (u64::from_le_bytes(*checksum) == xxh3_64(contents)).then(|| contents.to_vec())
    }

    pub fn put<'a>(&self, entries: impl IntoIterator<Item = (Key, &'a [u8])>) {
        let mut folders = BTreeSet::new();
        for (path, contents) in entries.into_iter().filter_map(|(key, contents)| Some((self.path(key)?, contents))) {
            let _ = write_entry(&path, contents);
            folders.insert(path.with_file_name(""));
        }
        folders.iter().for_each(|folder| trim(folder, self.bytes / FOLDERS as u64));
    }
}

fn write_entry(path: &Path, contents: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    let mut file = NamedTempFile::new_in(path.with_file_name(""))?;
    file.write_all(&[&xxh3_64(contents).to_le_bytes(), contents].concat())?;
    Ok(file.persist(path).map(drop)?)
}

fn trim(folder: &Path, mut room: u64) {
    let describe = |entry: fs::DirEntry| Some((entry.metadata().ok()?, entry.path()));
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect();
    files.sort_by_key(|(metadata, _)| Reverse(metadata.modified().ok()));
    for (metadata, path) in files {
        match room.checked_sub(metadata.len()) {
            Some(left) => room = left,
            None => drop(fs::remove_file(path)),
        }
    }
}
