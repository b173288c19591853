//! Unified memory beyond what the programs in `tests/faults/unified` can check by themselves.

use crate::Project;

#[test]
fn the_profile_shows_what_migrates_and_what_cannot() {
    let project = Project::new();
    project.run("heddle gcc -O2 -fopenacc -foffload-memory=unified migrating.c");
    let printed = project.run("heddle profile ./a.out 2>&1 | tr -s ' '");
    printed.has("10\n").has("migrating.c:12 moving 5.0 MiB 5 4.0 MiB 4 ").has("migrating.c:12 staying 1.0 MiB 1 - - ");
    printed
        .has("`moving` moved back to the device 4 times")
        .has("`fixed` cannot move to this GPU")
        .lacks("`staying` m");
    project.fail("./a.out huge").has("unified memory has no room for 4398046511104 more bytes");
    project.run("HEDDLE_DEVICE=host ./a.out").is("10");
}
