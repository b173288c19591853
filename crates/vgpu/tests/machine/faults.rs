//! What goes wrong on the device is reported, and stays there.

use heddle_vgpu::memory::Owner;
use heddle_vgpu::{Direction, Fault, FaultKind};

use crate::Machine;

fn fault(body: &str) -> Fault {
    Machine::new(".file 1 \"solve.c\"", body, 2, 64).run().unwrap_err()
}

#[test]
fn a_write_to_the_host_is_a_fault_at_its_line_and_changes_nothing() {
    let victim = std::hint::black_box(Box::new(7u32));
    let address = &raw const *victim as u64;
    let fault =
        fault(&format!(".loc 1 12 0\nsetp.eq.u32 %p0, %t, 101; selp.u64 %d0, {address}, %own, %p0; st.u32 [%d0], 1;"));
    assert_eq!(fault.kind, FaultKind::IllegalAddress { address, bytes: 4, direction: Direction::Write });
    assert!(fault.to_string().contains("(team 1, thread 37, in `main` at solve.c:12)"), "{fault}");
    assert_eq!(*std::hint::black_box(victim), 7);
}

#[test]
fn a_load_without_a_line_takes_that_of_its_user() {
    let body =
        ".loc 1 3 0\nmov.u32 %r2, 1;\n.loc 1 0 0\nld.u32 %r1, [0]; add.u32 %r1, %r1, 1;\n.loc 1 8 0\nneg.s32 %r0, %r1;";
    assert_eq!(fault(body).chain[0].source, Some(("solve.c".into(), 8)));
}

#[test]
fn every_kind_of_memory_has_bounds() {
    for body in [
        "ld.u32 %r0, [%base+16384];",
        "ld.u32 %r0, [%own+-4];",
        "mov.u64 %d0, 0; atom.add.u32 %r0, [%d0], 1;",
        "mov.u64 %d0, -8; ld.u64 %d0, [%d0];",
        ".shared .align 8 .u32 cell; ld.shared.u64 %d0, [cell];",
        ".local .u32 cell; st.local.u32 [cell+8], 1;",
        ".local .u32 cell; st.local.u32 [cell+-4], 1;",
        "ld.param.u32 %r0, [words+16];",
    ] {
        assert!(matches!(fault(body).kind, FaultKind::IllegalAddress { .. }), "{body}");
    }
}

#[test]
fn freed_memory_and_that_of_another_device_are_out_of_reach() {
    let mut machine = Machine::new(".global .u64 far;", "ld.u64 %d0, [far]; ld.u32 %r0, [%d0];", 1, 1);
    let far = machine.launch.kernel.program().variable("far").unwrap();
    let [own, other] = [0, 1].map(|device| machine.memory.allocate(Owner::Device(device), 4).unwrap());
    machine.memory.free(own.owner, own.address);
    for address in [own.address, other.address] {
        far.write(far.address, &address.to_le_bytes());
        let expected = FaultKind::IllegalAddress { address, bytes: 4, direction: Direction::Read };
        assert_eq!(machine.run().unwrap_err().kind, expected);
    }
}

#[test]
fn other_faults_have_their_own_messages() {
    for (body, message) in [
        ("ld.v2.u32 {%r0, %r1}, [%own];", "misaligned address: 8-byte read"),
        (".local .u32 cell; cvta.local.u64 %d0, cell; atom.add.u32 %r0, [%d0], 1;", "a kind of memory"),
        (".shared .u32 cell; cvta.shared.u64 %d0, cell; ld.global.u32 %r0, [%d0];", "a kind of memory"),
        ("call %base;", "which is no device function"),
        ("{ .param .u64 p; st.param.u64 [p], %base; call free, (p); }", "which the device did not allocate"),
        ("trap;", "aborted"),
        ("bar.sync 16;", "out of range"),
        ("shr.u32 %r1, %tid.x, 5; bar.sync %r1;", "deadlock at a barrier"),
        ("setp.eq.u32 %p0, %lane, 0; @%p0 bar.sync 0; bar.warp.sync -1;", "deadlock at a shuffle or vote"),
    ] {
        let fault = fault(body);
        assert!(fault.to_string().contains(message), "{body} gives {fault}");
    }
}
