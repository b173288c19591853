//! The directive reader as the user meets it: messages, dependencies and line tables name the user's own files.

use crate::Project;

const REWRITTEN: &str = "\
#include \"device.h\"
module m
contains
  subroutine s(a)
    real :: a(9)
    include 'start.inc'
    !$acc parallel loop vector(64) self(.false.)
    do i = 1, 9
      a(i) = VALUE
    end do
  end subroutine
end module
";

fn fortran_project() -> Project {
    let project = Project::new();
    project.write("m.F90", REWRITTEN).write("device.h", "#define VALUE 1\n").write("start.inc", "!$acc init\n");
    project
}

#[test]
fn a_misspelt_clause_has_its_place_and_a_suggestion() {
    let project = Project::new();
    project.write("a.c", "void f(int n) {\n#pragma acc parallel  \\\n   copi(n)\n;}\n");
    project.fail("heddle gcc -fopenacc -c a.c").has("a.c:3:4: error: `copi`").has("did you mean `copy`?");
    project.write("a.f", "      program p\r\nC$ACC UPDATE\r\nC$ACC& SELV(X)\r\n      end\r\n");
    project.fail("heddle gfortran -fopenacc -c a.f").has("a.f:3:8: error: `selv`").has("did you mean `self`?");
}

#[test]
fn an_extension_is_a_warning_unless_errors_are_asked_for() {
    let project = fortran_project();
    project.run("heddle gfortran -fopenacc -Werror -c m.F90").has("m.F90:7:25: warning: `vector` may have a size");
    project.run("heddle gfortran -fopenacc -w -c m.F90").is("");
    project.fail("heddle gfortran -fopenacc -pedantic-errors -c m.F90").has("m.F90:7:25: error:");
}

#[test]
fn gccs_own_messages_keep_their_lines_and_columns() {
    let project = fortran_project();
    project.run("sed -i 's/VALUE$/a(i, 2)/' m.F90");
    project.fail("heddle gfortran -fopenacc -fsyntax-only m.F90").has("m.F90:9:1").has("Rank mismatch");
    project.write("a.c", "void f(void) {\n#pragma acc init\n  int   a =   absent;\n}\n");
    project.fail("heddle gcc -fopenacc -c a.c").has("a.c:3:15: error:");
}

#[test]
fn dependencies_and_line_tables_name_the_users_files() {
    let project = fortran_project();
    for listing in ["-MD -MP -c m.F90; cat m.d", "-M m.F90", "-MM -MF rules m.F90; cat rules"] {
        let rules = project.run(&format!("heddle gfortran -w -fopenacc {listing}"));
        rules.has("m.mod m.o: m.F90").has("device.h").has("start.inc").lacks("stdin");
    }
    let lines = project.run("heddle gfortran -w -g -fopenacc -c m.F90; readelf --debug-dump=decodedline m.o");
    lines.has("m.F90").has("start.inc").lacks("stdin");
    project.run("heddle gfortran -fopenacc -E m.F90").has("!$acc parallel loop vector(64) self(.false.)");
    project.write("a.c", "#include \"device.h\"\nvoid f(void) {\n#pragma acc set device_num(VALUE)\n}\n");
    project.run("heddle gcc -fopenacc -MMD -c a.c; cat a.d").is("a.o: a.c device.h");
}

#[test]
fn a_source_may_come_from_a_pipe_or_be_preprocessed_apart() {
    let project = fortran_project();
    project.write("a.c", "#define N 0\nint main(void) {\n#pragma acc set device_num(N)\n}\n");
    project.run("heddle gcc -fopenacc -xc - < a.c; ./a.out").is("");
    project.run("heddle gcc -fopenacc -save-temps a.c; ./a.out").is("");
    project.run("cat m.F90 | heddle gfortran -w -fopenacc -ffree-form -xf95-cpp-input -c - -o m.o").is("");
}

#[test]
fn do_concurrent_names_the_flag_that_offloads_it() {
    let project = Project::new();
    let source = "$REPOSITORY/tests/faults/unified/do_concurrent_present.f90";
    project.run(&format!("heddle gfortran -fopenmp -c {source}")).has("runs on the host").has("-fstdpar");
}

#[test]
fn stdpar_alone_leaves_the_programs_openacc_off() {
    let project = Project::new();
    let program = "#ifdef _OPENACC\n#error\n#endif\nreal a(9)\n!$acc no such thing\ndo concurrent (i = 1:9)\na(i) = i\nend do\n\
        print '(i0)', nint(sum(a))\nend\n";
    project.write("a.F90", program);
    project.run("heddle gfortran -fstdpar a.F90; ./a.out").is("45");
    project.run("heddle ptx a.out").has(".entry");
}

#[test]
fn pure_procedures_of_other_files_need_no_directive() {
    let project = Project::new();
    project.write(
        "m.f90",
        "module m\ncontains\npure real function twice(x)\nreal, intent(in) :: x\ntwice = 2 * x\nend\nend\n",
    );
    project.write(
        "a.f90",
        "use m\nreal a(9)\ndo concurrent (i = 1:9)\na(i) = twice(1.)\nend do\nprint '(i0)', nint(sum(a))\nend\n",
    );
    project.run("heddle gfortran -fstdpar -c m.f90; heddle gfortran -fstdpar a.f90 m.o; ./a.out").is("18");
}

#[test]
fn ranks_beyond_the_last_device_share_the_devices() {
    let project = Project::new();
    let region =
        "#pragma acc set device_num(3)\n#pragma acc serial copyout(x)\nx = acc_on_device(acc_device_not_host);";
    project.write("a.c", &format!("#include <openacc.h>\nint main() {{\nint x;\n{region}\nreturn !x; }}\n"));
    project.run("heddle gcc -fopenacc a.c; ./a.out").has("there is no device 3, so device 0 is used");
}

#[test]
fn a_loop_over_teams_leaves_the_threads_to_a_parallel_loop_inside() {
    let project = Project::new();
    let nest = "#pragma omp target teams loop\nfor (int j = 0; j < n; j++) {\na[j][0] = 2;\n\
        #pragma omp loop bind(parallel)\nfor (int i = 1; i < n; i++) a[j][i] = a[j][0]; }";
    project.write("a.c", &format!("double a[999][999];\nint main(int n, char **words) {{\n{nest}\n}}\n"));
    let remarks = project.run("heddle gcc -O2 -fopenmp -fopt-info-omp a.c");
    remarks.has("loop is shared among teams,").has("loop is shared among threads").lacks("teams and threads");
}

#[test]
fn the_temporaries_of_a_loop_construct_are_private() {
    let project = Project::new();
    let warnings = project.run("heddle gfortran -O2 -fopenmp temporaries.f90");
    warnings.has("so they are private: scaled, total\n").has("so they are private: scaled\n");
    project.run("heddle check ./a.out").has("no findings");
}

#[test]
fn a_sum_that_is_lost_with_the_gangs_gets_a_warning() {
    let project = Project::new();
    project.write("a.c", "int f(int n) {\nint sum = 0;\n#pragma acc parallel loop\nfor (int i = 0; i < n; i++) sum += i;\nreturn sum; }\n");
    project.run("heddle gcc -fopenacc -c a.c").has("a.c:3:").has("copy of `sum`, and the result is lost");
}
