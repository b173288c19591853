//! Calls, the stack, linking, and the driver's own functions.

use std::sync::Arc;

use heddle_vgpu::{FaultKind, Program};

use crate::{HEADER, Machine};

/// The sum of the numbers up to `n`, which waits in local memory during the recursion.
pub const SUM: &str = ".func (.param .u32 result) sum(.param .u32 n) {
    .reg .u32 %n, %s; .reg .pred %p; .local .u32 kept;
    ld.param.u32 %n, [n]; st.local.u32 [kept], %n; mov.u32 %s, 0; setp.eq.u32 %p, %n, 0; sub.u32 %n, %n, 1;
    { .param .u32 a, b; st.param.u32 [a], %n; @!%p call (b), sum, (a); @!%p ld.param.u32 %s, [b]; }
    ld.local.u32 %n, [kept]; add.u32 %s, %s, %n; st.param.u32 [result], %s; ret; }";

pub const CALL_SUM: &str =
    "{ .param .u32 %P<2>; st.param.u32 [%P0], %t; call (%P1), sum, (%P0); ld.param.u32 %r0, [%P1]; }";

#[test]
fn lanes_recurse_to_different_depths() {
    Machine::new(SUM, CALL_SUM, 1, 32).expect(|t| t * (t + 1) / 2);
}

#[test]
fn deep_recursion_overflows_the_stack_unless_it_is_raised() {
    let mut machine = Machine::new(SUM, CALL_SUM, 1, 256);
    let fault = machine.run().unwrap_err();
    assert_eq!(fault.kind, FaultKind::StackOverflow { limit: 1024 });
    assert_eq!((&*fault.chain[0].function, &*fault.chain.last().unwrap().function), ("sum", "main"));
    machine.launch.limits.stack_bytes = 16 << 10;
    machine.expect(|t| t * (t + 1) / 2);
}

#[test]
fn lanes_call_different_functions_through_one_pointer() {
    let items = ".func (.param .u32 r) one() { st.param.u32 [r], 1; ret; }
        .func (.param .u32 r) two() { st.param.u32 [r], 2; ret; }
        .global .u64 table[2] = { one, two };";
    let body = "and.b32 %r1, %t, 1; mov.u64 %d0, table; mad.wide.u32 %d0, %r1, 8, %d0; ld.global.u64 %d0, [%d0];
        { .param .u32 r; shape: .callprototype (.param .u32 _) _ (); call (r), %d0, (), shape; ld.param.u32 %r0, [r]; }
        activemask.b32 %r1; and.b32 %r0, %r0, %r1;";
    Machine::new(items, body, 1, 32).expect(|t| 1 + t % 2);
}

#[test]
fn the_heap_gives_each_lane_its_own_memory_until_it_is_full() {
    let body = "{ .param .u64 n, p; st.param.u64 [n], 1000; call (p), malloc, (n); ld.param.u64 %d0, [p]; }
        setp.ne.u64 %p0, %d0, 0; @%p0 st.u32 [%d0+996], %t; bar.sync 0; @%p0 ld.u32 %r0, [%d0+996];
        { .param .u64 p; st.param.u64 [p], %d0; call free, (p); }";
    let mut machine = Machine::new("", body, 1, 32);
    machine.launch.limits.heap_bytes = 20_000;
    machine.expect(|t| if t < 20 { t } else { 0 });
}

#[test]
fn a_strong_definition_beats_a_weak_one_and_two_are_an_error() {
    let link = |items: [&str; 2]| {
        let modules = items.map(|item| heddle_ptx::parse(&format!("{HEADER}{item}")).unwrap());
        Program::link(Arc::default(), 0, modules.into())
    };
    let (weak, strong) = (".weak .global .u8 v[1];", ".visible .global .u8 v[2];");
    assert_eq!(link([weak, strong]).unwrap().variable("v").unwrap().bytes, 2);
    assert_eq!(link([strong, weak]).unwrap().variable("v").unwrap().bytes, 2);
    assert_eq!(link([strong, strong]).err().unwrap().to_string(), "PTX line 4: `v` is defined twice");
}
