//! Runs the passes over the IR files in `files`.

#[test]
fn files() {
    heddle_ir::filetest::run(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files"), |_, module| {
        heddle_simplify::simplify(module);
        String::new()
    });
}
