//! Finds the shared libraries that a link names, and those that they need, as the linker and the loader will.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::env;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::elf::{self, SharedObject};
use super::host::Linker;

pub struct Library {
    pub path: PathBuf,
    pub contents: SharedObject,
    /// The library of the command line that leads to it.
    pub root: PathBuf,
    exports: OnceCell<HashMap<String, u64>>,
}

impl Library {
    pub fn exports(&self) -> &HashMap<String, u64> {
        self.exports.get_or_init(|| elf::exports_of(&self.path).unwrap_or_default())
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().display().to_string()
    }
}

/// In the order in which the loader searches them. The linker reports those that are missing or damaged.
pub fn find(linker: &Linker) -> Vec<Library> {
    let (mut libraries, mut seen) = (Vec::<Library>::new(), HashSet::new());
    let mut add = |libraries: &mut Vec<Library>, path: PathBuf, root: PathBuf| {
        if fs::canonicalize(&path).is_ok_and(|file| seen.insert(file))
            && let Ok(Some(contents)) = SharedObject::read(&path)
        {
            libraries.push(Library { path, contents, root, exports: OnceCell::new() });
        }
    };
    linker.inputs().into_iter().for_each(|path| add(&mut libraries, path.clone(), path));

    let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let lists = linker.values_of(&["-rpath-link", "-rpath"]).into_iter().chain([inherited.as_os_str()]);
    let named: Vec<PathBuf> = lists.flat_map(env::split_paths).collect();
    let (library_folders, mut next) = (linker.library_folders(), 0);
    while let Some(user) = libraries.get(next) {
        let own = env::split_paths(&user.contents.search_path).map(|folder| with_origin(&folder, &user.path));
        let folders: Vec<_> = named.iter().cloned().chain(own).chain(library_folders.iter().cloned()).collect();
        let locate = |name: &PathBuf| match name.as_os_str().as_bytes().contains(&b'/') {
            true => Some(name.clone()),
            false => folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file()),
        };
        let (needed, root): (Vec<_>, _) = (user.contents.needed.iter().filter_map(locate).collect(), user.root.clone());
        needed.into_iter().for_each(|path| add(&mut libraries, path, root.clone()));
        next += 1;
    }
    libraries
}

fn with_origin(folder: &Path, library: &Path) -> PathBuf {
    let relative = folder.strip_prefix("$ORIGIN").or(folder.strip_prefix("${ORIGIN}"));
    relative.map_or(folder.into(), |relative| library.with_file_name(relative))
}
