//! `heddle test`.

use crate::Project;

fn suite(tests: &[(&str, &str)]) -> Project {
    let project = Project::new();
    project.run("mkdir suite");
    for (name, text) in tests {
        project.write(&format!("suite/{name}"), text);
    }
    project
}

#[test]
fn each_kind_of_result_is_reported() {
    let project = suite(&[
        ("crashes.c", "// { dg-shouldfail \"\" }\nint main() { __builtin_abort(); }"),
        ("error.c", "// { dg-do compile }\nint x = y; // { dg-error \"undeclared\" }"),
        ("fails.c", "#include <stdio.h>\nint main() { puts(\"<bad & \\1>\"); return 3; }"),
        ("fixed.c", "int main() {}"),
        ("garbled.c", "// { dg-do fly }"),
        ("hangs.c", "// { dg-timeout 0.2 }\nint main() { for (;;); }"),
        ("known.c", "int main() { return 1; }"),
        ("mute.c", "// { dg-output \"word\" }\nint main() {}"),
        ("skipped.f90", "! { dg-require-effective-target offload_target_amdgcn }"),
    ]);
    project
        .write("expected", "# Reasons.\nknown.c virtual -O2: not yet\nfixed.c: was broken\nfails.c -O0: other options");
    let printed = project.fail("heddle test suite --expected-failures expected --junit results.xml --logs logs");
    printed
        .has("PASS: suite/crashes.c -O2 on virtual\n")
        .has("PASS: suite/error.c")
        .has("FAIL: suite/fails.c -O2 on virtual: exit 3: <bad")
        .has("XPASS: suite/fixed.c")
        .has("UNRESOLVED: suite/garbled.c -O2 on virtual: line 1")
        .has("FAIL: suite/hangs.c -O2 on virtual: timed out")
        .has("XFAIL: suite/known.c -O2 on virtual: not yet")
        .has("FAIL: suite/mute.c")
        .has("UNSUPPORTED: suite/skipped.f90")
        .has("# of unexpected failures     3");
    project.run("cat logs/suite_fails.c-O2.virtual.log").has("gcc").has("<bad");
    let count = "import xml.etree.ElementTree as t; print(len(t.parse('results.xml').findall('testcase/failure')))";
    project.run(&format!("python3 -c \"{count}\"")).is("4");
}

#[test]
fn one_executable_runs_on_each_device_even_without_a_compiler() {
    let test = r#"// { dg-additional-sources "../scale.c ../factor.c" }
        // { dg-additional-options -fopenmp }
        // { dg-set-target-env-var GREETING "hello there" }
        // { dg-output "hello there: right on the " }
        // { dg-output "device" { target offload_device_nvptx } }
        // { dg-output "host" { target { offload_target_nvptx && { ! offload_device } } } }
        #include <stdio.h>
        #include <stdlib.h>
        const char *scale(void);
        int main() { printf("%s: %s\n", getenv("GREETING"), scale()); }"#;
    let project = suite(&[("both.c", test)]);
    project.run("heddle test suite --torture --device virtual,host --build-only built; mv built moved");
    project.run("ls moved/*-both-* | wc -l; ls moved/lib").has("3\n").has("libgfortran.so.5");
    let printed = project
        .run("ln -s $(command -v timeout) bin; PATH=$PWD/bin heddle test --run-built moved --device virtual,host");
    printed.has("PASS: suite/both.c -O0 on host").has("-finline-functions on virtual").has("expected passes         6");
}
