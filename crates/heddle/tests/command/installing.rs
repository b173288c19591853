//! Heddle and its programs away from the checkout.

use crate::{ON_DEVICE, Project, builds};

#[test]
fn the_package_works_wherever_it_is_unpacked() {
    builds(
        "dpkg-deb --extract $(HEDDLE=$PWD/bin/heddle $REPOSITORY/scripts/package . 2>/dev/null) 'my root'; rm -r bin
        XDG_DATA_HOME=\"$PWD/my data\" 'my root/usr/bin/heddle-gcc' -fopenmp whole.c; rm -r 'my root'",
    );
}

#[test]
fn a_copy_of_the_runtime_folder_is_all_that_a_program_needs() {
    let project = Project::new();
    project.run(
        "export XDG_DATA_HOME=$PWD/data; heddle gcc -fopenmp whole.c; cp -r $(heddle runtime-dir) lib; rm -r data",
    );
    project.fail("./a.out").has("libheddle.so.1");
    project.run("LD_LIBRARY_PATH=$PWD/lib ./a.out").is(ON_DEVICE);
}

#[test]
fn the_doctor_reports_each_part() {
    Project::new().run("heddle doctor").has("gfortran").has("ready").has("(LLVM ").has("libdevice.10.bc").has("cuda ");
}

#[test]
fn the_examples_run_on_the_device() {
    let project = Project::new();
    let run =
        |compiler, file| project.run(&format!("heddle {compiler} -O2 -fopenmp $REPOSITORY/examples/{file}; ./a.out"));
    run("gcc", "pi.c").is("pi is about 3.1415926536, computed on the device");
    run("gfortran", "heat.f90").has("84.2382 degrees").has("by 0.4847, computed on the device");
}
