//! Each file in `tests/import` says in comments what the import makes of it. The IR has the text after each
//! `imports:`, and none after a `lacks:`. The rest of it differs among GCC's versions.

use std::fs;

use crate::{Project, repository};

#[test]
fn files_are_imported_as_they_say() {
    for entry in fs::read_dir(repository().join("crates/heddle/tests/import")).unwrap() {
        let (path, project) = (entry.unwrap().path(), Project::new());
        let (name, source) = (path.file_name().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        let compiler = if name.ends_with(".f90") { "gfortran" } else { "gcc" };
        let link = format!("HEDDLE_DUMP=. heddle {compiler} -O2 -fopenmp -fopenacc {name}");
        let ir = project
            .write(name, &source)
            .run(&format!("{link}; sed -n '/^region/p; /^func .*_omp_fn/,/^}}/p' *-import.ir"));
        let said = |key: &'static str| source.lines().filter_map(move |line| Some(line.split_once(key)?.1));
        assert!(said("imports: ").next().is_some(), "{name} expects nothing");
        said("imports: ").for_each(|text| _ = ir.has(text));
        said("lacks: ").for_each(|text| _ = ir.lacks(text));
    }
}
