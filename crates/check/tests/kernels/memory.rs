use heddle_check::End;
use heddle_check::findings::{Storage, Variable};

use crate::{Rig, finds};

const MALLOC: &str =
    "{.param .b64 n; .param .b64 r; st.param.b64 [n], 20; call (r), malloc, (n); ld.param.b64 w, [r];}";
const FREE: &str = "{.param .b64 n; st.param.b64 [n], w; call free, (n);}";

/// Maps `host` at the start of the first buffer, and copies it there.
fn map(rig: &mut Rig, host: &[u8]) {
    let variable = Variable { name: Some("v".into()), ..Variable::unnamed(Storage::Mapped, host.len() as u64) };
    rig.checker.describe(rig.buffers[0].address, host.as_ptr() as usize, variable);
    upload(rig, host);
}

fn upload(rig: &mut Rig, host: &[u8]) {
    let address = rig.buffers[0].address;
    rig.checker.copy(0, End::Device(address), End::Host(host.as_ptr() as usize), host.len() as u64);
    rig.buffers[0].write(address, host).unwrap();
}

fn host_access(rig: &mut Rig, byte: &u8, writes: bool, line: u32) {
    rig.checker.host_access(std::ptr::from_ref(byte) as usize, 1, writes, c"k.c", line);
}

#[test]
fn only_the_lanes_beyond_a_mapping_are_counted() {
    let (mut rig, host) = (Rig::new(0), [0; 100]);
    map(&mut rig, &host);
    let findings = rig.run(1, 32, "ld.u32 x, [mine];").findings();
    assert_eq!((findings.len(), findings[0].offset, findings[0].count), (1, Some(100), 7));
}

#[test]
fn wild_addresses_are_told_apart() {
    finds(1, 1, "ld.u32 x, [a+-4];", &["OutOfBounds 1"]);
    finds(1, 1, "st.u32 [a+40960], 1;", &["OutOfBounds 1"]);
    finds(1, 1, "st.shared.u32 [team+65536], 1;", &["OutOfBounds 1"]);
    finds(1, 1, "mov.u64 w, 8; ld.u32 x, [w];", &["NullPointer 1"]);
    finds(1, 1, "mov.u64 w, 0x7f0000001000; ld.u32 x, [w];", &["HostPointer 1"]);
    finds(1, 1, "ld.u32 x, [a+2];", &["Misaligned 1"]);
}

#[test]
fn the_built_in_heap_is_checked() {
    finds(1, 4, &format!("{MALLOC}\nst.u32 [w+16], 1;\n{FREE}"), &[]);
    finds(1, 4, &format!("{MALLOC}\nst.u32 [w+20], 1;\n{FREE}"), &["OutOfBounds 2"]);
    finds(1, 4, &format!("{MALLOC}\n{FREE}\nst.u32 [w], 1;"), &["UseAfterFree 2 3"]);
    finds(1, 1, &format!("{MALLOC}\n{FREE}\n{FREE}"), &["BadFree 2 3"]);
}

#[test]
fn unwritten_bytes_may_be_copied_but_not_used() {
    let found = |last: &str| {
        let body = format!("st.u8 [a], 1; ld.u64 w, [a]; st.u64 [b], w;\nld.u32 x, [b];\n{last}");
        Rig::unwritten(0).run(1, 1, &body).found()
    };
    assert_eq!(found("and.b32 x, x, 255; add.u32 x, x, 1; st.u32 [b], x;"), [""; 0]);
    assert_eq!(found("add.u32 x, x, 1;"), [""; 0]);
    assert_eq!(found("shr.u32 x, x, 8; add.u32 x, x, 1; st.u32 [b], x;"), ["Unwritten 2"]);
    assert_eq!(found("setp.lt.u32 p, x, 1000; @p st.u32 [b], 1;"), ["Unwritten 2"]);
}

#[test]
fn a_copy_between_allocations_carries_the_gaps() {
    for (offset, expected) in [(0, &[][..]), (4, &["Unwritten 1"])] {
        let mut rig = Rig::unwritten(0);
        rig.run(1, 1, "st.u32 [a], 1;");
        rig.checker.copy(0, End::Device(rig.buffers[1].address), End::Device(rig.buffers[0].address), 8);
        assert_eq!(
            rig.run(1, 1, &format!("ld.u32 x, [b+{offset}]; add.u32 x, x, 1; st.u32 [b], x;")).found(),
            expected
        );
    }
}

#[test]
fn the_device_reads_stale_bytes_only_where_the_host_changed_them() {
    let (mut rig, mut host) = (Rig::new(0), vec![1; 64]);
    map(&mut rig, &host);
    host[41] = 2;
    assert_eq!(rig.run(1, 10, "ld.u32 x, [mine];").found(), [""; 0]);
    upload(&mut rig, &host);
    assert_eq!(rig.run(1, 16, "ld.u32 x, [mine];").found(), [""; 0]);
    host[41] = 3;
    assert_eq!(rig.run(1, 16, "ld.u32 x, [mine];").found(), ["StaleOnDevice 0 1"]);
}

#[test]
fn an_atomic_operation_is_judged_by_what_it_found() {
    for (value, expected) in [(1, &[][..]), (0, &["StaleOnDevice 0 1"])] {
        let (mut rig, mut host) = (Rig::new(0), vec![1; 64]);
        map(&mut rig, &host);
        host[0] = std::hint::black_box(value);
        assert_eq!(rig.run(2, 40, "red.add.u32 [a], 1;").found(), expected);
    }
}

#[test]
fn the_host_reads_stale_bytes_only_where_the_device_changed_them() {
    for unmaps in [false, true] {
        let (mut rig, host) = (Rig::new(0), vec![1; 64]);
        map(&mut rig, &host);
        host_access(&mut rig, &host[0], false, 10);
        rig.run(1, 1, "st.u8 [a+1], 1; st.u8 [a+2], 5; st.u8 [a+3], 5;");
        if unmaps {
            rig.checker.forget(rig.buffers[0].address);
        }
        host_access(&mut rig, &host[2], true, 11);
        (0..5).for_each(|index| host_access(&mut rig, &host[index], false, 20 + index as u32));
        assert_eq!(rig.found(), ["StaleOnHost 1 23"]);
    }
}
