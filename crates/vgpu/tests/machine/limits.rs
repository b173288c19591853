//! What is malformed, unsupported or too large is refused.

use heddle_vgpu::Refusal;

use crate::{Machine, module};

#[test]
fn bad_ptx_is_refused_at_its_line() {
    let deep = "{".repeat(100_000);
    for (culprit, message) in [
        ("frobnicate.u32 %r0, %r1;", "this instruction is not supported"),
        ("add.sometimes.u32 %r0, %r1, %r2;", "`.sometimes` is not supported here"),
        ("add.u32 %r0, %r1;", "expected 3 operands"),
        ("mov.u32 %r9, 0;", "`%r9` is not a register"),
        ("bra nowhere;", "there is no label `nowhere`"),
        ("call missing;", "`missing` is not defined"),
        ("mov.u64 %d0, 0x1ffffffffffffffff;", "at most 64 bits"),
        (&deep, "nested at most 64 deep"),
        (".local .u64 huge[1000000][1000000];", "a variable may have at most"),
        (".local .u8 large[600000];", "a thread's local memory"),
        (".param .u8 large[1000000000];", "limit for parameters"),
        (".shared .u8 large[1000000000];", "does not fit"),
        (".local .align 3 .u8 odd;", "a power of two"),
    ] {
        let text = module("", &format!("\n{culprit}\n"));
        let error = Machine::load(&text, 1, 1).err().unwrap();
        assert!(error.message.contains(message), "{culprit:.60} gives {error}");
        assert_eq!(text.lines().nth(error.line as usize - 1), Some(culprit));
    }
}

#[test]
fn a_launch_must_fit_the_chip() {
    let refusal = |body: &str, grid, block, dynamic_shared_bytes| {
        let launch = Machine::new("", body, 1, 1).launch;
        heddle_vgpu::Launch { grid, block, dynamic_shared_bytes, ..launch }.validate().err()
    };
    assert_eq!(refusal("", [i32::MAX as u32, 65535, 1], [32, 32, 1], 48 << 10), None);
    assert_eq!(refusal("", [0, 1, 1], [1; 3], 0), Some(Refusal::Dimensions));
    assert_eq!(refusal("", [1, 65536, 1], [1; 3], 0), Some(Refusal::Dimensions));
    assert_eq!(refusal("", [1; 3], [32, 33, 1], 0), Some(Refusal::Dimensions));
    assert_eq!(refusal(".shared .u8 s; st.u8 [s], 0;", [1; 3], [1; 3], 48 << 10), Some(Refusal::SharedMemory));

    let each =
        |instruction: &str| (0..60).map(|index| instruction.replace('N', &index.to_string())).collect::<String>();
    let hungry =
        format!(".reg .u64 %v<60>; {} bar.sync 0; {}", each("ld.u64 %vN, [%base];"), each("st.u64 [%base], %vN;"));
    assert_eq!(refusal(&hungry, [1; 3], [256, 1, 1], 0), None);
    assert_eq!(refusal(&hungry, [1; 3], [1024, 1, 1], 0), Some(Refusal::Threads));
}
