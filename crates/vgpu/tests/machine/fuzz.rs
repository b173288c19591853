//! Damaged PTX gets an error with a line, or runs without harm to the host. It never causes a panic.

use std::sync::Arc;

use heddle_vgpu::{Launch, Limits, Program};

use crate::calls::{CALL_SUM, SUM};
use crate::{Deaf, module};

const ITEMS: &str = r#".file 1 "a\303\251.c"
    .visible .global .align 8 .u64 table[3] = { generic(bytes) + 2, sum, 0x10 };
    .const .u8 bytes[] = { 37, 115, 0, 0xFF00(table) }; .extern .shared .align 16 .b8 dynamic[];
    .alias total, sum; /* a comment */"#;

/// It has no branch, so that no damage makes it run for ever.
const STRAIGHT: &str = ".loc 1 3 0
    .reg .f32 %f<3>; .reg .f64 %g<3>; .reg .v2 .u32 %v; .shared .align 8 .u64 s[4]; .local .align 16 .b8 l[32];
    mov.f32 %f0, 0f3F800000; mov.f64 %g0, -1.5e3; fma.rz.ftz.sat.f32 %f1, %f0, %f0, %f0; sqrt.rp.f64 %g1, %g0;
    cvt.rni.s32.f64 %r1, %g0; cvt.rn.f16.f32 %r2, %f1; cvt.sat.u8.s32 %r2, %r1; setp.lt.and.s32 %p0|%p1, %r1, 4, !%p2;
    mov.b64 %d0, {%r1, %r2}; mov.b64 {%r3, _}, %d0; mov.u32 %v.x, %lanemask_lt; bfe.s32 %r3, %r1, 4, 8;
    bfi.b64 %d0, %d0, %own, 60, 8; prmt.b32 %r3, %r1, %r2, 0x8123; shf.l.wrap.b32 %r3, %r1, %r2, 40;
    mad.hi.cc.u64 %d1, %d0, %d0, 1; addc.u32 %r3, %r1, 0; div.s32 %r3, %r1, %r0; bfind.shiftamt.s64 %r3, %d0;
    st.local.v2.u32 [l+8], %v; ld.local.v4.u8 {%r1, %r2, %r3, %r4}, [l+8]; @%p0 st.shared.u64 [s+24], %d0;
    atom.acq_rel.gpu.cas.b32 %r1, [%own], 0, 1; red.shared.add.f64 [s], %g0; ld.const.u8 %r1, [bytes+1];
    shfl.sync.down.b32 %r1|%p1, %t, 1, 31, -1; vote.sync.any.pred %p1, %p0, -1; bar.red.popc.u32 %r1, 1, 32, %p1;
    cvta.shared.u64 %d2, s; isspacep.shared %p1, %d2; selp.u64 %d2, %d2, %own, %p1; ld.volatile.s16 %r1, [%d2];";

const BRANCHING: &str = "ways: .branchtargets top, out; top: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 9;
    @%p0 bra.uni top; brx.idx %r1, ways; out:";

const ODDITIES: [&str; 16] = [
    "0",
    "1",
    "-1",
    "4294967295",
    "9223372036854775807",
    "0x8000000000000000",
    "65536",
    "pred",
    "b8",
    "f16",
    "v4",
    "é",
    "\"",
    "\0",
    "/*",
    "_",
];

/// Words and single marks.
fn pieces(text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '%';
    let runs = text
        .split_inclusive(|c| !is_word(c))
        .flat_map(|run| <[&str; 2]>::from(run.split_at(run.trim_end_matches(|c| !is_word(c)).len())));
    runs.filter(|piece| !piece.is_empty()).collect()
}

fn damage(original: &[&str], random: &mut fastrand::Rng) -> String {
    let mut pieces = original.to_vec();
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..pieces.len()), original[random.usize(..original.len())]);
        // Like for like gets further than the parser.
        let sort = |piece: &str| piece.chars().next().map(|c| (c.is_ascii_digit(), c.is_alphabetic(), c == '%'));
        let alike = original.iter().filter(|piece| sort(piece) == sort(pieces[at])).collect::<Vec<_>>();
        match random.u8(..12) {
            0 => drop(pieces.remove(at)),
            1 => pieces.insert(at, other),
            2 => pieces.truncate(at + 4),
            3 | 4 => pieces[at] = ODDITIES[random.usize(..ODDITIES.len())],
            _ => pieces[at] = random.choice(alike).map_or(other, |piece| piece),
        }
    }
    pieces.concat()
}

/// Gives whether it came as far as a launch.
fn try_out(text: &str, runs: bool) -> Result<bool, heddle_ptx::Error> {
    let memory = Arc::<heddle_vgpu::memory::Memory>::default();
    let words = memory.allocate(heddle_vgpu::memory::Owner::Device(0), 256).unwrap();
    let program = Arc::new(Program::link(memory, 0, vec![heddle_ptx::parse(text)?])?);
    program.verify()?;
    let Some(kernel) = program.kernel("main")? else { return Ok(false) };
    let (arguments, limits) = (words.address.to_le_bytes().into(), Limits::default());
    let launch =
        Launch { kernel: kernel.into(), grid: [1; 3], block: [32, 1, 1], dynamic_shared_bytes: 8, arguments, limits };
    if runs && launch.validate().is_ok() {
        for fault in [launch.run(), launch.run_with(&mut Deaf, 1)].into_iter().filter_map(Result::err) {
            assert!(fault.chain[0].ptx_line > 0);
        }
    }
    Ok(true)
}

#[test]
fn damaged_modules_never_panic() {
    let cases = std::env::var("HEDDLE_FUZZ_CASES").map_or(4000, |cases| cases.parse().unwrap());
    for (body, runs) in [(format!("{STRAIGHT} {CALL_SUM}"), true), (format!("{BRANCHING} {CALL_SUM}"), false)] {
        let original = module(&format!("{ITEMS}\n{SUM}"), &body);
        assert_eq!(try_out(&original, runs), Ok(true));
        let (pieces, mut accepted) = (pieces(&original), 0);
        for seed in 0..cases {
            let text = damage(&pieces, &mut fastrand::Rng::with_seed(seed));
            match std::panic::catch_unwind(|| try_out(&text, runs)).unwrap_or_else(|_| panic!("seed {seed}:\n{text}")) {
                Ok(launched) => accepted += u64::from(launched),
                Err(error) => {
                    assert!((1..=text.split('\n').count()).contains(&(error.line as usize)), "{error}:\n{text}")
                }
            }
        }
        assert!(accepted > cases / 20, "only {accepted} damaged modules came as far as a launch");
    }
}
