//! Follows docs/tutorial.md: makes its edits, runs its commands, and looks for what it says they print.

use std::fs;

use crate::{Project, repository};

const SOURCE: &str = "plate.f90";

#[test]
fn the_tutorial_works_as_written() {
    let project = Project::new();
    fs::copy(repository().join("examples").join(SOURCE), project.path(SOURCE)).unwrap();
    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("diff", lines) => edit(&project, lines),
            ("console", lines) => format!("\n{lines}").split("\n$ ").skip(1).for_each(|step| run(&project, step)),
            (language, _) => panic!("a block of {language}"),
        }
    }
    project.run("heddle profile ./plate").lacks("waste");
}

fn edit(project: &Project, diff: &str) {
    let without =
        |sign| -> String { diff.split_inclusive('\n').filter(|it| !it.starts_with(sign)).map(|it| &it[1..]).collect() };
    let (source, before) = (fs::read_to_string(project.path(SOURCE)).unwrap(), without('+'));
    assert_eq!(source.matches(&before).count(), 1, "{diff}");
    project.write(SOURCE, &source.replace(&before, &without('-')));
}

/// `...` stands for any text. A command fails if it is said to print an error.
fn run(project: &Project, step: &str) {
    let (command, output) = step.split_once('\n').unwrap_or((step, ""));
    let printed = if output.contains("error[") { project.fail(command) } else { project.run(command) };
    output.lines().flat_map(|line| line.split("...")).for_each(|part| _ = printed.has(part.trim()));
}
