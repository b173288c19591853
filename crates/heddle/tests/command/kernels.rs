//! The loops of `kernels` regions get the verdicts that the comments in the cases give them.

use std::fs;

use crate::{Project, repository};

/// What `-fopt-info-omp` or a warning must say on a line with this comment.
fn expected(comment: &str) -> Option<[&str; 2]> {
    Some(match comment {
        "independent" => ["loop is independent", ""],
        "tested" => ["loop is independent", "holds at run time"],
        "one gang" => ["region runs on one gang", ""],
        _ => ["loop stays serial", comment.strip_prefix("serial: ")?],
    })
}

fn check(compiler: &str, case: &str, comment_mark: &str) {
    let project = Project::new();
    let source = fs::read_to_string(repository().join("tests/cases/openacc").join(case)).unwrap();
    let printed = project.write(case, &source).run(&format!("heddle {compiler} -O2 -fopenacc -fopt-info-omp {case}")).0;
    let lines: Vec<&str> = printed.lines().collect();
    let mut checked = 0;
    for (number, line) in (1..).zip(source.lines()) {
        let Some((_, comment)) = line.rsplit_once(comment_mark) else { continue };
        let Some(parts) = expected(comment) else { continue };
        let place = format!("{case}:{number}:");
        // A warning has its place on the line below.
        let about = lines.windows(2).filter(|pair| pair[usize::from(pair[0].starts_with("warning"))].contains(&place));
        let agrees = |said: &str| {
            parts.iter().all(|part| said.contains(part)) && said.contains("holds at run time") == (comment == "tested")
        };
        assert!(about.map(|pair| pair[0]).any(agrees), "{place} should be {comment}:\n{printed}");
        checked += 1;
    }
    assert!(checked > 0);
}

#[test]
fn the_host_tests_for_reallocation_and_chooses_among_loops() {
    let build = "heddle gfortran -O2 -fopenacc $REPOSITORY/tests/cases/acc_whole_array_assignment.f90";
    let serial_launches = "HEDDLE_LOG=1 ./a.out 2>&1 | grep -o 'kernels.*launch 1 x 1' | grep -o ':[0-9]*:'";
    // Only the first call has an array to allocate.
    Project::new().run(&format!("{build}; {serial_launches}")).is(":12:\n:12:");
}

#[test]
fn c_loops_get_their_verdicts() {
    check("gcc", "kernels_loops.c", " // ");
}

#[test]
fn fortran_loops_and_array_assignments_get_their_verdicts() {
    check("gfortran", "kernels_arrays.f90", " ! ");
}

#[test]
fn searches_get_their_verdicts() {
    check("gfortran", "kernels_searches.f90", " ! ");
}

#[test]
fn a_test_that_fails_at_run_time_is_reported_once() {
    let source = r#"
        static void shift(double *to, double *from) {
        #pragma acc kernels present(to[0:99], from[0:99])
          for (int i = 0; i < 99; i++) to[i] = from[i] + 1;
        }
        int main(int count, char **arguments) {
          static double a[200];
        #pragma acc data copy(a)
          for (int call = 0; call < 3; call++) shift(a + (count > 1 ? 1 : 100), a);
          return count > 1 ? a[99] != 99 : a[100] != 1;
        }"#;
    let project = Project::new();
    project.write("shift.c", source).run("heddle gcc -O2 -fopenacc shift.c; ./a.out").is("");
    project.run("./a.out overlapping 2>&1 | grep -c 'shift.c:4.*loop runs in order'").is("1");
}

#[test]
fn a_loop_over_hundreds_of_arrays_is_parallel() {
    let each = |line: fn(usize) -> String| (0..300).map(line).collect::<String>();
    let (declarations, updates) = (
        each(|n| format!("real, allocatable :: a{n}(:)\n")),
        each(|n| format!("a{n}(i) = a{}(i) + 1\n", (n + 1) % 300)),
    );
    let source =
        format!("{declarations}read *, n\n!$acc kernels\ndo i = 1, n\n{updates}end do\n!$acc end kernels\nend\n");
    let project = Project::new();
    project
        .write("many.f90", &source)
        .run("heddle gfortran -fopenacc -fopt-info-omp many.f90")
        .has("loop is independent")
        .lacks("stays serial");
}

#[test]
fn many_rows_of_one_array_are_tested_together() {
    let updates: String = (2..=100).map(|row| format!("a(i, {row}) = a(i, {row}) + a(i, {})\n", row - 1)).collect();
    let source = format!(
        "real :: a(40, 100) = 1\ncall sweep(40, 40, a)\nif (any(a(:, 100) /= 100)) stop 1\ncall sweep(20, 40, a)\nend
        subroutine sweep(rows, n, a)\ninteger rows\nreal a(rows, 99 + n / rows)
        !$acc kernels\ndo i = 1, n\n{updates}end do\n!$acc end kernels\nend\n"
    );
    let project = Project::new();
    project.write("rows.f90", &source).run("heddle gfortran -O1 -fopenacc rows.f90").is("");
    // Only the second call's rows overlap.
    project.run("HEDDLE_LOG=1 ./a.out 2>&1 | grep -o 'launch\\|runs in order'").is("launch\nruns in order\nlaunch");
}

#[test]
fn components_of_a_class_argument_are_told_apart_without_strict_aliasing() {
    let build = "heddle gfortran -O1 -fopenacc $REPOSITORY/tests/cases/openacc/kernels_searches.f90";
    Project::new().run(build).lacks("writes to `x`").lacks("`x` and");
}

#[test]
fn loops_over_members_and_globals_get_their_verdicts() {
    check("g++", "kernels_classes.cpp", " // ");
}
