//! Heddle and its programs away from the checkout.

use crate::{ON_DEVICE, ON_HOST, Project, builds};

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
fn the_doctor_warns_of_a_gcc_that_is_too_new() {
    let project = Project::new();
    project.write("bin/gcc", "#!/bin/sh\n[ \"$1\" = -dumpfullversion ] && echo 99.1.0 || exec /usr/bin/gcc \"$@\"");
    project.run("chmod +x bin/gcc; heddle doctor").has("warning: GCC 99.1.0 is newer");
}

#[test]
fn the_examples_run_on_the_device() {
    let project = Project::new();
    let run =
        |compiler, file| project.run(&format!("heddle {compiler} -O2 -fopenmp $REPOSITORY/examples/{file}; ./a.out"));
    run("gcc", "pi.c").is("pi is about 3.1415926536, computed on the device");
    run("gfortran", "heat.f90").has("84.2382 degrees").has("by 0.4847, computed on the device");
}

#[test]
fn a_shared_installation_can_be_moved_and_needs_no_home() {
    let project = Project::new();
    project.run("umask 077; heddle setup --prefix made; mv made moved; rm -r bin").has("in PATH");
    project.run("find moved ! -type l \\( ! -perm -o+r -o -type f -perm /222 \\)").is("");
    let build = "env -u XDG_CACHE_HOME -u XDG_DATA_HOME HOME=/proc/none moved/bin/heddle-gfortran -fopenmp fixed.f";
    project.run(&format!("{build}; ./a.out")).is(ON_DEVICE);
    project.run("readelf --dynamic a.out").has("/moved/lib/heddle/runtime-");
}

#[test]
fn a_static_runtime_needs_no_file_of_heddles() {
    let project = Project::new();
    project.run("heddle gcc -fopenmp -static-libheddle whole.c; readelf --dynamic a.out").lacks("heddle");
    project.run("./a.out").is(ON_DEVICE);
    project.run("XDG_DATA_HOME=$PWD/data heddle gcc -fopenmp -static-libheddle whole.c; rm -r data");
    project.run("HEDDLE_DEVICE=host ./a.out").is(ON_HOST);
    project.fail("./a.out").has("set HEDDLE_VIRTUAL_DRIVER");
    project.run("heddle check ./a.out").has(ON_DEVICE).has("no findings");
    project.run("heddle gcc -fopenmp -shared -fPIC scale.c factor.c -o scale.so; heddle gcc -fopenmp -static-libheddle main.c ./scale.so");
    project.run("heddle check ./a.out").has(ON_DEVICE);
}

#[test]
fn the_data_folder_may_have_a_colon_in_its_path() {
    builds("XDG_DATA_HOME=$PWD/a:b heddle gcc -fopenmp whole.c");
}

#[test]
fn the_users_search_path_still_serves_indirect_libraries() {
    let project = Project::new();
    project
        .write("ld", "#!/bin/sh\nexec /usr/bin/ld --disable-new-dtags \"$@\"")
        .write("inner.c", "void inner(void) {}");
    project.write("outer.c", "void inner(void); void outer(void) { inner(); }").run(
        "chmod +x ld; mkdir lib; gcc -shared -fPIC inner.c -o lib/libinner.so
        gcc -shared -fPIC outer.c -Llib -linner -o lib/libouter.so",
    );
    let link = "heddle gcc -B. -fopenmp whole.c -Llib -Wl,--no-as-needed -louter";
    project.run(&format!("{link} -Wl,-rpath,$PWD/lib; ./a.out")).is(ON_DEVICE);
    project.run(&format!("LD_RUN_PATH=$PWD/lib {link}; ./a.out")).is(ON_DEVICE);
}

#[test]
fn the_device_writes_to_the_units_of_a_static_libgfortran() {
    let project = Project::new();
    project.write("a.f90", "open (10, file='log')\n!$omp target\nwrite (10, '(a)') 'written'\n!$omp end target\nend");
    project
        .run("heddle gfortran -fopenmp -static-libgfortran a.f90; ./a.out; cat log; test ! -e fort.10")
        .is("written");
}
