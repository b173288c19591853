//! Relinks, which take from the cache the parts that have not changed.

use crate::{ON_DEVICE, Project};

/// With a cache of kernels of its own. It shares the plugin, which takes long to build.
fn project() -> Project {
    let project = Project::new();
    let own = "heddle gcc -fopenmp whole.c; mkdir -p cache/heddle
        for made in ${XDG_CACHE_HOME:-~/.cache}/heddle/{plugin,device-library,object}-*; do ln -s $made cache/heddle; done";
    project.run(own);
    project
}

const BUILD: &str = "export XDG_CACHE_HOME=$PWD/cache
    build() { heddle gcc -O2 -fopenmp \"$@\"; }
    entries() { find cache/heddle/kernels -type f; }";

#[test]
fn a_build_from_the_cache_is_the_same_even_if_entries_are_damaged() {
    let script = "HEDDLE_CACHE_SIZE=0 build many_regions.c -lm -o without; test ! -e cache/heddle/kernels
        for n in 1 2; do build many_regions.c -lm -o at_once$n & done; wait; cmp without at_once1; cmp without at_once2
        entries | head -2 | xargs truncate --size=100; build many_regions.c -lm; cmp without a.out; ./a.out";
    project().run(&format!("{BUILD}\n{script}")).is(ON_DEVICE);
}

#[test]
fn an_edit_compiles_only_the_parts_that_it_changes() {
    let project = project();
    let link = format!("{BUILD}; build many_regions.o scale.c factor.c -lm; entries | wc -l");
    project.run(&format!("{BUILD}; build -c many_regions.c"));
    let count = |script: &str| project.run(script).0.trim().parse::<u32>().unwrap();
    let first = count(&link);
    assert_eq!(count(&link), first);
    let edited = count(&format!("sed -i 's/return/return 1 +/' factor.c; {link}"));
    assert!(first > 3 && edited == first + 1, "{first} entries, then {edited}");
    assert!(count(&link.replace("-lm", "-lm -mptx=7.0")) >= edited + first);
}

#[test]
fn the_cache_keeps_to_its_size() {
    let project = project();
    let script = format!(
        "{BUILD}; HEDDLE_CACHE_SIZE=32K build many_regions.c -lm; test -d cache/heddle/kernels; entries | xargs -r cat | wc -c"
    );
    assert!(project.run(&script).0.trim().parse::<u32>().unwrap() <= 32 << 10);
    project.fail("HEDDLE_CACHE_SIZE=large heddle gcc -fopenmp whole.c").has("HEDDLE_CACHE_SIZE is 'large'");
}

#[test]
fn naming_the_gpu_adds_machine_code() {
    let project = Project::new();
    let elf_files = "objcopy --dump-section .heddle.image=image a.out; { grep -caP '\\x7fELF' image || true; }";
    project.run(&format!("heddle gcc -fopenmp whole.c; {elf_files}")).is("0");
    project
        .run(&format!("heddle gcc -fopenmp -misa=sm_70 whole.c; {elf_files}; ./a.out"))
        .is(&format!("1\n{ON_DEVICE}"));
}
