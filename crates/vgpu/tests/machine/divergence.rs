//! Lanes part and meet again, shuffle, vote and wait at barriers.

use crate::Machine;

#[test]
fn lanes_meet_after_a_loop_however_its_blocks_are_laid_out() {
    let body = "bra head;
        done: activemask.b32 %r1; popc.b32 %r1, %r1; mad.lo.u32 %r0, %r0, 100, %r1; bra end;
        odd: add.u32 %r0, %r0, 1; bra head;
        head: setp.ge.u32 %p0, %r0, %lane; @%p0 bra done; bra odd;
        end:";
    Machine::new("", body, 1, 40).expect(|t| t % 32 * 100 + if t < 32 { 32 } else { 8 });
}

#[test]
fn a_branch_table_sends_each_lane_its_way() {
    let body = "table: .branchtargets a, b, c; rem.u32 %r1, %t, 3; brx.idx %r1, table;
        a: add.u32 %r0, %r0, 1; b: add.u32 %r0, %r0, 10; c: add.u32 %r0, %r0, 100;";
    Machine::new("", body, 1, 32).expect(|t| [111, 110, 100][t as usize % 3]);
}

#[test]
fn lanes_may_come_to_a_shuffle_by_different_instructions() {
    let body = "setp.lt.u32 %p0, %lane, 16; @%p0 bra low;
        add.u32 %r1, %t, 1000; shfl.sync.bfly.b32 %r0, %r1, 16, 31, -1; bra end;
        low: shfl.sync.bfly.b32 %r0, %t, 16, 31, -1; end:";
    Machine::new("", body, 1, 32).expect(|t| if t < 16 { t + 1016 } else { t - 16 });
}

#[test]
fn groups_of_lanes_vote_apart() {
    let body = "and.b32 %r1, %lane, 24; shl.b32 %r2, 255, %r1; setp.lt.u32 %p0, %lane, 11;
        vote.sync.ballot.b32 %r0, %p0, %r2;";
    Machine::new("", body, 1, 32).expect(|t| 0x7ff & 255 << (t & 24));
}

#[test]
fn nobody_waits_for_threads_that_have_exited() {
    let body = "setp.ge.u32 %p0, %t, 40; @%p0 exit; bar.warp.sync -1; bar.red.popc.u32 %r0, 0, !%p0;";
    Machine::new("", body, 1, 128).expect(|t| if t < 40 { 40 } else { 0 });
}

#[test]
fn each_block_has_its_own_shared_memory() {
    let body = ".shared .align 4 .u32 tile[96]; mov.u32 %r1, tile;
        mad.lo.u32 %r2, %tid.x, 4, %r1; st.shared.u32 [%r2], %t; bar.sync 0;
        mad.lo.u32 %r2, %tid.x, -4, %r1; ld.shared.u32 %r0, [%r2+380];";
    Machine::new("", body, 20, 96).expect(|t| t / 96 * 96 + 95 - t % 96);
}

#[test]
fn a_counted_barrier_joins_a_producer_and_a_consumer() {
    let body = "setp.ge.u32 %p0, %t, 64; @%p0 bra end; setp.lt.u32 %p0, %t, 32; @%p0 bra consume;
        st.u32 [%own+4096], %t; bar.arrive 1, 64; bra end;
        consume: bar.sync 1, 64; ld.u32 %r0, [%own+4224]; end: bar.sync 0;";
    Machine::new("", body, 1, 96).expect(|t| if t < 32 { t + 32 } else { 0 });
}

#[test]
fn the_lanes_of_one_access_may_go_to_different_kinds_of_memory() {
    let body = ".shared .align 4 .u32 tile[32]; .local .align 4 .u32 cell; cvta.local.u64 %d0, cell;
        cvta.shared.u64 %d1, tile; mad.wide.u32 %d1, %lane, 4, %d1; rem.u32 %r1, %t, 3;
        setp.eq.u32 %p0, %r1, 1; @%p0 mov.u64 %d0, %d1; setp.eq.u32 %p0, %r1, 2; @%p0 mov.u64 %d0, %own;
        st.u32 [%d0], %t; st.u8 [%d0+1], 7; ld.u32 %d0, [%d0]; cvt.u32.u64 %r0, %d0;";
    Machine::new("", body, 1, 32).expect(|t| t + 7 * 256);
}
