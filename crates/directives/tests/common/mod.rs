use std::fs;
use std::path::{Path, PathBuf};

use heddle_directives::{Form, Language, Options};

pub fn samples() -> Vec<(PathBuf, Vec<u8>)> {
    sources_in("tests/files")
}

pub fn sources_in(folder: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| ["c", "cpp", "f", "f90"].iter().any(|it| path.extension().is_some_and(|own| own == *it)));
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

pub fn options(path: &Path, source: &[u8]) -> Options {
    let language = match path.extension().unwrap().to_str().unwrap() {
        "c" => Language::C,
        "cpp" => Language::Cxx,
        "f" => Language::Fortran(Form { is_fixed: true, line_length: 72 }),
        _ => Language::Fortran(Form { is_fixed: false, line_length: 132 }),
    };
    let stdpar = String::from_utf8_lossy(source).lines().next().is_some_and(|line| line.contains("stdpar"));
    Options {
        language,
        openacc: true,
        openmp: true,
        openmp_simd: false,
        stdpar,
        gcc_major: 12,
        include_folders: Vec::new(),
    }
}
