//! Turning passes off, and seeing what they do.

use crate::{ON_DEVICE, Project};

#[test]
fn passes_are_turned_off_and_dumped_by_name() {
    let project = Project::new();
    project.run("heddle gcc -O2 -fopenmp -c main.c scale.c factor.c");
    project.run("HEDDLE_DISABLE=all HEDDLE_DUMP=off heddle gcc -fopenmp *.o; ./a.out").is(ON_DEVICE);
    project.run("ls off").has("-lower.ir").lacks("-simplify.ir");
    project.fail("HEDDLE_DISABLE=lower heddle gcc -fopenmp *.o").has("`lower` is no optional pass").has("simplify");
}
