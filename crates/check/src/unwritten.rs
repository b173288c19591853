//! Follows bytes that were never written through memory. The executor follows them through registers, and says
//! when one is used.

use heddle_vgpu::listener::LANES;

use crate::area::Area;
use crate::runs::Run;

fn all_bytes(run: Run) -> u8 {
    u8::MAX >> (8 - run.bytes)
}

/// Tells each lane which of its bytes have no value. Returns whether any has none.
#[inline]
pub fn read(area: &mut Area, run: Run, undefined: &mut [u8; LANES]) -> bool {
    let lacks_values = !area.is_written(run.range());
    for lane in run.split().take_while(|_| lacks_values) {
        let bytes = lane.range().rev();
        undefined[lane.first_lane] = bytes.fold(0, |bits, offset| bits << 1 | u8::from(!area.written.get(offset)));
    }
    lacks_values
}

/// Returns whether some lane writes no value at all.
#[inline]
pub fn write(area: &mut Area, run: Run, undefined: &[u8; LANES]) -> bool {
    let undefined = &undefined[run.first_lane..][..run.lanes];
    if undefined.iter().fold(0, |any, bits| any | bits) == 0 {
        area.mark_written(run.range());
        return false;
    }
    for (lane, bits) in run.split().zip(undefined) {
        for (byte, offset) in lane.range().enumerate() {
            match bits >> byte & 1 {
                0 => area.mark_written(offset..offset + 1),
                _ => area.mark_unwritten(offset..offset + 1),
            }
        }
    }
    undefined.iter().any(|bits| bits & all_bytes(run) == all_bytes(run))
}
