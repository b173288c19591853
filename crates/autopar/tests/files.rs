//! Runs the pass over the IR files in `files`.

#[test]
fn files() {
    heddle_ir::filetest::run(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files"), |_, module| {
        heddle_simplify::simplify(module);
        let lines = heddle_autopar::parallelize(module).into_iter().map(|it| {
            let notes: String = it.notes.iter().map(|(place, note)| format!("  {}: {note}\n", place.line)).collect();
            format!("{:?} {}: {}\n{notes}", it.severity, it.place.line, it.message)
        });
        lines.collect()
    });
}
