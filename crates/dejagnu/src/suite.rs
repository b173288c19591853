//! Finds the tests, and the flags that their place implies.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::WalkDir;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

impl Language {
    fn of(path: &Path) -> Option<Language> {
        match path.extension()?.to_str()? {
            "c" => Some(Language::C),
            "C" | "cc" | "cpp" | "cxx" => Some(Language::Cxx),
            other => {
                let is_fortran = ["f", "f90", "f95", "f03", "f08"].contains(&&*other.to_lowercase());
                is_fortran.then_some(Language::Fortran)
            }
        }
    }
}

pub struct Test {
    pub name: String,
    /// Absolute, since each test is built in a folder of its own.
    pub path: PathBuf,
    pub language: Language,
    pub text: String,
}

/// The tests in `paths`; or those that `list` names, one on a line, under the one path.
pub fn find(paths: &[PathBuf], list: Option<&Path>) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    if let Some(list) = list {
        let [root] = paths else { bail!("--list needs exactly one PATH, the folder that its names start from") };
        for name in significant_lines(&read_text(list)?) {
            tests.push(Test::read(&root.join(name), name.to_owned())?);
        }
    } else {
        for entry in paths.iter().flat_map(|path| WalkDir::new(path).sort_by_file_name()) {
            let entry = entry?;
            let path = entry.path();
            if !path.is_dir() && (entry.depth() == 0 || is_test(path)) {
                tests.push(Test::read(path, path.display().to_string())?);
            }
        }
    }
    ensure!(!tests.is_empty(), "no tests found");
    Ok(tests)
}

pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn significant_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// In libgomp, `.cc` marks the additional source of another test.
fn is_test(path: &Path) -> bool {
    Language::of(path).is_some() && !(libgomp_folder(path).is_some() && path.extension() == Some("cc".as_ref()))
}

fn libgomp_folder(path: &Path) -> Option<&Path> {
    let is_suite =
        |folder: &&Path| folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libgomp."));
    path.ancestors().skip(1).find(is_suite)
}

impl Test {
    fn read(path: &Path, name: String) -> Result<Test> {
        let language = Language::of(path).with_context(|| format!("{name} is not a C, C++ or Fortran source"))?;
        Ok(Test { text: read_text(path)?, path: fs::canonicalize(path)?, language, name })
    }

    /// The `flags:` comment that may open a test in place of directives. Such a test must print `ok`.
    pub fn flags_line(&self) -> Option<&str> {
        self.text.lines().next()?.trim_start_matches(['/', '!', ' ']).strip_prefix("flags:")
    }

    /// As libgomp's harness would give them; elsewhere, those for the directives that the test has.
    pub fn implied_flags(&self, on_gpu: bool) -> Vec<String> {
        let suite = libgomp_folder(&self.path);
        let text = self.text.to_lowercase();
        let has = |model| text.contains(&format!("pragma {model}")) || text.contains(&format!("${model}"));
        let (openmp, openacc) = match suite.and_then(Path::file_name) {
            Some(name) => (!name.to_string_lossy().contains("oacc"), name.to_string_lossy().contains("oacc")),
            None => (has("omp") || text.contains("omp_"), has("acc") || text.contains("openacc")),
        };
        let mut flags = Vec::from_iter(openmp.then(|| "-fopenmp".to_owned()));
        if openacc {
            let (device, shared) = if on_gpu { ("nvidia", 0) } else { ("host", 1) };
            flags.extend([
                "-fopenacc".into(),
                format!("-DACC_DEVICE_TYPE_{device}=1"),
                format!("-DACC_MEM_SHARED={shared}"),
            ]);
        }
        if let Some(suite) = suite {
            // After the compiler's own headers, which may be of a later GCC than the tests.
            let folders = ["../..", "../../../include", "../libgomp.oacc-c-c++-common"];
            flags.extend(folders.map(|folder| format!("-idirafter{}", suite.join(folder).display())));
        }
        flags
    }
}
