//! The ways of putting objects together.

use crate::{ON_DEVICE, ON_HOST, Project, builds};

const OBJECTS: &str = "heddle gcc -O2 -fopenmp -c main.c scale.c factor.c";
const LIBRARY: &str = "heddle gcc -O2 -fopenmp -shared -fPIC scale.c factor.c -o libscale.so";

#[test]
fn archives_may_be_plain_or_thin() {
    for kind in ["rcs", "rcsT"] {
        builds(&format!("{OBJECTS}; ar {kind} libparts.a scale.o factor.o; heddle gcc -fopenmp main.o -L. -lparts"));
    }
}

#[test]
fn a_callee_of_the_device_alone_pulls_its_archive_member() {
    let project = Project::new();
    let caller = "int factor(int);
        #pragma omp declare variant(factor) match(device = {arch(nvptx)})
        static int base(int i) { return 0; }
        int main(void) {
            int result;
            #pragma omp target map(from: result)
            result = base(1);
            return result != 2;
        }";
    project.write("caller.c", caller).run(&format!("{OBJECTS}; ar rcs libparts.a factor.o"));
    project.run("heddle gcc -O2 -fopenmp -c caller.c; nm caller.o").lacks("factor");
    project.run("heddle gcc -fopenmp caller.o libparts.a; ./a.out").is("");
}

#[test]
fn partial_links_keep_the_code() {
    builds(&format!(
        "{OBJECTS}; ld -r scale.o factor.o -o 1.o; heddle gcc -r 1.o main.o -o 2.o; heddle gcc -fopenmp 2.o"
    ));
}

#[test]
fn link_time_optimization_keeps_the_code() {
    builds(&format!(
        "{OBJECTS} -flto; gcc-ar rcs parts.a scale.o factor.o; heddle gcc -O2 -flto -fopenmp main.o parts.a"
    ));
}

#[test]
fn collected_and_stripped_programs_keep_their_image() {
    let link = "heddle gcc -fopenmp -Wl,--gc-sections -s *.o";
    builds(&format!("{OBJECTS} -ffunction-sections -fdata-sections; strip -g *.o; {link}; strip a.out"));
}

#[test]
fn gold_links_too() {
    builds("heddle gcc -fopenmp -fuse-ld=gold whole.c");
}

#[test]
fn regions_in_templates_and_in_a_file_compiled_twice_stay_apart() {
    let compile = "for n in 1 2; do heddle g++ -fopenmp -fPIC -DPART=$n -c parts.cc -o $n.o; done";
    builds(&format!("{compile}; heddle g++ -fopenmp parts.cc 1.o 2.o"));
    builds(&format!("{compile}; heddle g++ -fopenmp -shared 1.o -o 1.so; heddle g++ -fopenmp parts.cc ./1.so 2.o"));
}

#[test]
fn the_same_input_gives_the_same_program() {
    builds("heddle gcc -O2 -fopenmp whole.c -o first; heddle gcc -O2 -fopenmp whole.c; cmp first a.out");
}

#[test]
fn code_that_llvm_compiles_in_parts_is_one_program_on_any_number_of_cores() {
    let (project, build) = (Project::new(), "heddle gcc -O2 -fopenmp many_regions.c -lm");
    project.run(&format!("HEDDLE_DUMP=dump {build}; ./a.out")).is(ON_DEVICE);
    project.run("cat dump/*.ll").has("The next module");
    project.run(&format!("taskset -c \"$(taskset -cp $$ | grep -o '[0-9]*$')\" {build} -o alone; cmp alone a.out"));
    let ptx = project.run("heddle ptx a.out | tr -s '\\t' ' '");
    ptx.has(".file 2 \"many_regions.c\"").has(".file 1 \"elsewhere.c\"").has(".loc 1 501").lacks(".loc 2 50");
}

#[test]
fn a_library_may_add_regions_to_those_of_the_objects() {
    let project = Project::new();
    let serial = "const char *scale(void);
        int main(void) {
            int a[9] = {1};
            #pragma acc kernels
            for (int i = 1; i < 9; i++) a[i] = a[i - 1];
            __builtin_puts(a[8] == 1 ? scale() : \"wrong\");
        }";
    project.write("serial.c", serial).run(&format!("{OBJECTS}; ar rcs libparts.a scale.o factor.o"));
    project.run("heddle gcc -fopenacc serial.c -L. -lparts 2>&1 | grep -c 'stays serial'").is("1");
    project.run("./a.out").is(ON_DEVICE);
}

#[test]
fn the_link_needs_no_openmp_flag() {
    for libgomp in ["$(gcc -print-file-name=libgomp.so)", "-lgomp", ""] {
        builds(&format!("{OBJECTS}; heddle gcc *.o {libgomp}"));
    }
}

#[test]
fn a_program_has_no_exported_code_and_no_executable_stack() {
    let headers = Project::new().run("heddle gcc -fopenmp whole.c; readelf -W --sections --segments a.out");
    headers.has(".heddle.image").lacks(".heddle.gimple").lacks("RWE");
}

#[test]
fn a_shared_library_offloads_for_a_program_that_plain_gcc_linked() {
    builds(&format!("{LIBRARY}; gcc main.c -Wl,--no-as-needed -lgomp ./libscale.so"));
}

#[test]
fn a_shared_library_can_be_loaded_again_beside_libgomp() {
    Project::new().run(&format!("{LIBRARY}; gcc -fopenmp loader.c; ./a.out")).is(&[ON_DEVICE; 2].join("\n"));
}

#[test]
fn python_can_call_a_shared_library() {
    let call =
        "import ctypes; f = ctypes.CDLL('./libscale.so').scale; f.restype = ctypes.c_char_p; print(f().decode())";
    Project::new().run(&format!("{LIBRARY}; python3 -c \"{call}\"")).is(ON_DEVICE);
}

#[test]
fn a_program_without_regions_can_use_the_device_routines() {
    let project = Project::new();
    project.write("count.c", "#include <omp.h>\nint main(void) { return omp_get_num_devices() != 1; }");
    project.run("heddle gcc -fopenmp count.c; ./a.out").is("");
}

#[test]
fn regions_that_heddle_did_not_compile_get_a_warning() {
    let printed = Project::new().run("gcc -fopenmp -c whole.c; heddle gcc -fopenmp whole.o; ./a.out");
    printed.has("warning: the regions were compiled without Heddle").has(ON_HOST);
}

#[test]
fn the_output_may_be_discarded() {
    Project::new().run("heddle gcc -fopenmp whole.c -o /dev/null; test -c /dev/null").is("");
}
