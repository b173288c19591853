//! Device code that reaches across shared libraries.

use std::fs;

use crate::{ON_DEVICE, Project, repository};

const LIBRARY: &str = "heddle gcc -O2 -fopenmp -shared -fPIC";

/// `heddle test` builds these programs whole. Here all parts but the last are libraries that know nothing of each other.
#[test]
fn programs_of_several_parts_work_as_objects_and_as_libraries() {
    let mut programs = 0;
    for source in fs::read_dir(repository().join("tests/faults/linking")).unwrap().map(|entry| entry.unwrap().path()) {
        let text = fs::read_to_string(&source).unwrap();
        let parts = text.matches("PART == ").count();
        if parts == 0 {
            continue;
        }
        let compiler = match source.extension().unwrap().to_str() {
            Some("c") => "gcc",
            Some("cpp") => "g++",
            _ => "gfortran",
        };
        let flags = text.lines().next().unwrap().split_once("flags:").unwrap().1;
        let script = format!(
            "build() {{ heddle ${{GCC_PREFIX:-}}{compiler} -O2 -fPIC {flags} \"$@\"; }}
            for n in $(seq {parts}); do build -DPART=$n -c '{}' -o $n.o; done
            build *.o; ./a.out
            for n in $(seq $(({parts} - 1))); do build -shared $n.o -o lib$n.so; done
            build {parts}.o $(ls -r ./lib*.so); ./a.out; heddle check ./a.out 2>report",
            source.display()
        );
        Project::new().run(&script).is("ok\nok\nok");
        programs += 1;
    }
    assert!(programs > 0);
}

#[test]
fn a_library_that_has_changed_is_never_run_stale() {
    let project = Project::new();
    let build = format!("{LIBRARY} factor.c -o libfactor.so");
    project
        .run(&format!("{build}; heddle gcc -fopenmp main.c scale.c ./libfactor.so; {build}; strip *.so; ./a.out"))
        .is(ON_DEVICE);
    project
        .fail(&format!("sed -i 's/return/return 1 +/' factor.c; {build}; ./a.out"))
        .has("must be relinked")
        .has("libfactor.so");
    project.fail("gcc -shared -fPIC factor.c -o libfactor.so; ./a.out").has("must be relinked");
}

#[test]
fn a_library_that_only_another_library_names_lends_its_code() {
    let project = Project::new();
    let middle = "int factor(int);\n#pragma omp declare target\nint relay(int i) { return factor(i); }\n#pragma omp end declare target";
    project
        .write("middle.c", middle)
        .run(&format!(
            "mkdir lib; {LIBRARY} factor.c -o lib/libfactor.so
        {LIBRARY} middle.c -Llib -lfactor '-Wl,-rpath,$ORIGIN/lib' -o libmiddle.so
        heddle gcc -fopenmp -Dfactor=relay main.c scale.c -Wl,--as-needed ./libmiddle.so; ./a.out"
        ))
        .is(ON_DEVICE);
}

#[test]
fn a_library_made_without_fpic_lends_its_code() {
    let project = Project::new();
    project.write("factor.c", "int factor(int i) { return 1 + i % 2; }\n#pragma omp declare target(factor)");
    project.run("heddle gcc -fopenmp -fPIE -shared factor.c -o factor.so; heddle gcc -fopenmp main.c scale.c ./factor.so; ./a.out").is(ON_DEVICE);
}

#[test]
fn modules_that_python_loads_share_a_variable() {
    let project = Project::new();
    let counter = "int count = 10; int next(void) { return ++count; }\n#pragma omp declare target(count, next)";
    let user = "int next(void);\n#pragma omp declare target(next)
        int take(void) { int taken;\n#pragma omp target map(from: taken)\ntaken = next(); return taken; }";
    let script = "import ctypes, _ctypes
a, b, counter = (ctypes.CDLL(f'./{name}.so') for name in ['a', 'b', 'counter'])
print(a.take(), b.take(), a.take(), ctypes.c_int.in_dll(counter, 'count').value)
_ctypes.dlclose(a._handle)
print(b.take())";
    project.write("counter.c", counter).write("user.c", user).write("run.py", script);
    project.run(&format!(
        "{LIBRARY} counter.c -o counter.so; for n in a b; do {LIBRARY} user.c ./counter.so -o $n.so; done"
    ));
    project.run("python3 run.py").is("11 12 13 10\n14");
}

#[test]
fn a_constant_of_a_file_that_heddle_never_saw_is_copied_from_the_host() {
    let project = Project::new();
    let user = "extern const int table[3]; static int at(int i) { return table[i]; }
        int main(int count, char **arguments) {\n#pragma omp target map(count)\ncount = at(count); return count != 20; }";
    project.write("table.c", "const int table[3] = {10, 20, 30};").write("user.c", user);
    project.run("gcc -c table.c; heddle gcc -fopenmp user.c table.o; ./a.out").is("");
    project.run("gcc -shared -fPIC table.c -o table.so; heddle gcc -fopenmp user.c ./table.so; ./a.out").is("");
}

#[test]
fn a_target_with_no_device_code_is_named() {
    let project = Project::new();
    let source = "#pragma omp declare target
        struct Base { virtual int get() { return 1; } };
        #pragma omp end declare target
        struct Local : Base { int get() override { return 2; } } local;
        static int on_host_only(Base *) { return 3; }
        int main(int count, char **) {
            Base *object = &local;
            int (*volatile action)(Base *) = on_host_only;
            #pragma omp target map(to: object[:1]) firstprivate(action)
            count > 1 ? object->get() : action(object);
        }";
    project.write("a.cpp", source).run("heddle g++ -fopenmp a.cpp");
    project.fail("./a.out").has("a.cpp:10 goes to `on_host_only");
    project.fail("./a.out virtual").has("Local::get");
}

#[test]
fn what_a_library_leaves_undefined_is_named_unless_a_later_link_supplies_it() {
    let project = Project::new();
    project
        .run(&format!("{LIBRARY} scale.c -o libscale.so; heddle gcc -fopenmp main.c factor.c ./libscale.so; ./a.out"))
        .is(ON_DEVICE);
    project.fail("gcc main.c factor.c ./libscale.so; ./a.out").has("`factor`, which was undefined");
}

#[test]
fn objects_must_agree_on_unified_memory() {
    let project = Project::new();
    project
        .run("heddle gcc -fopenmp -foffload-memory=unified -c many_regions.c; heddle gcc -fopenmp -c scale.c factor.c");
    project
        .fail("heddle gcc -fopenmp *.o -lm")
        .has("many_regions.c uses unified memory, but factor.c, scale.c did not");
}
