//! The inputs: every pair of edge values, and then scattered ones. Changing them calls for new answers.

use std::f64::consts::PI;

pub const THREADS_PER_BLOCK: usize = 64;
const SCATTERED_CASES: usize = 48;

/// SplitMix64's finalizer, which unlike a crate's generator cannot change under the recorded answers.
fn scatter(index: usize, operand: usize) -> u64 {
    let mut bits = ((4 * index + operand + 1) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

fn integer_edges(bits: u32, is_alone: bool) -> Vec<u64> {
    let (top, half) = (1u64 << (bits - 1), 1u64 << (bits / 2));
    let mut edges = vec![0, 1, 2, 7, half - 1, half, top - 1, top, 0x0123_4567_89ab_cdef];
    if is_alone {
        // Where narrower integers end, and where floats begin to round.
        let powers = [7, 8, 11, 15, 16, 24, 31, 32, 53];
        edges.extend(
            powers.into_iter().flat_map(|power| [-1, 0, 1, 3].map(|step| (1u64 << power).wrapping_add_signed(step))),
        );
        edges.extend([65504, 65519, 65520]);
    }
    edges.iter().flat_map(|edge| [*edge, edge.wrapping_neg()]).map(|edge| edge & u64::MAX >> (64 - bits)).collect()
}

fn float(ty: &str, value: f64) -> u64 {
    if ty == "f64" { value.to_bits() } else { (value as f32).to_bits().into() }
}

fn float_edges(ty: &str, is_alone: bool) -> Vec<u64> {
    let (bits, fraction) = match ty {
        "f16" => (16, 10),
        "f32" => (32, 23),
        _ => (64, 52),
    };
    let (sign, normal) = (1u64 << (bits - 1), 1u64 << fraction);
    let infinity = sign - normal;
    let one = (infinity >> 1) & infinity;
    let (quiet, signalling, three) = (infinity | normal >> 1 | 5, infinity | 9, one + normal + normal / 2);
    let mut edges =
        vec![0, 1, normal - 1, normal, one - 1, one, one + 1, three, infinity - 1, infinity, quiet, signalling];
    if is_alone && ty != "f16" {
        let near_integers = [0.5, 1.5, 2.5, 127.5, 128.5, 255.5, 32767.5, 32768.5, 65519.0, 65520.0, 65535.5];
        let near_powers =
            [-150, -149, -127, -126, -25, -24, -14, 23, 31, 32, 52, 63, 64, 126, 128].map(|it| 2f64.powi(it));
        edges.extend(near_integers.map(|value| float(ty, value)));
        edges.extend(
            near_powers.into_iter().flat_map(|value| [-1, 0, 1].map(|it| float(ty, value).saturating_add_signed(it))),
        );
    }
    edges.iter().flat_map(|edge| [*edge, edge | sign]).collect()
}

fn edges(ty: &str, is_alone: bool) -> Vec<u64> {
    match ty {
        "pred" => vec![0, 1],
        "count" => vec![0, 1, 7, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 257, 0xffff_ffff],
        "lane" => vec![0, 1, 2, 5, 16, 31, 32, 35, 0xffff_ffff],
        "clamp" => vec![0, 31, 7, 0x101f, 0x1000, 0x181f, 0x1c02, 0x1f1f],
        "angle" => [0.0, -0.0, 1e-40, 1e-9, PI / 2.0, -PI, f64::INFINITY, f64::NAN].map(|it| float(ty, it)).into(),
        "f16" | "f32" | "f64" => float_edges(ty, is_alone),
        _ => integer_edges(ty[1..].parse().unwrap(), is_alone),
    }
}

fn scattered(ty: &str, bits: u64) -> u64 {
    let fraction = bits as i64 as f64 / i64::MAX as f64;
    match ty {
        "pred" => bits & 1,
        "count" | "lane" => bits % 70,
        "clamp" => bits & 0x1f1f,
        "angle" => float(ty, fraction * PI),
        "f32" | "f64" => float(ty, fraction * f64::from(1 << (bits % 8))),
        _ => bits >> (64 - ty[1..].parse::<u32>().unwrap()),
    }
}

/// Whole blocks of them.
pub fn cases(types: &[String]) -> Vec<[u64; 4]> {
    let edges: Vec<Vec<u64>> = types.iter().map(|ty| edges(ty, types.len() == 1)).collect();
    let pairs: usize = edges.iter().take(2).map(Vec::len).product();
    let input = |index: usize, operand: usize| match (edges.get(operand), operand) {
        (None, _) => 0,
        (Some(_), _) if index >= pairs => scattered(&types[operand], scatter(index, operand)),
        (Some(own), 0) => own[index % own.len()],
        (Some(own), 1) => own[index / edges[0].len()],
        (Some(own), _) => own[scatter(index, operand) as usize % own.len()],
    };
    let count = (pairs + SCATTERED_CASES).next_multiple_of(THREADS_PER_BLOCK);
    (0..count).map(|index| std::array::from_fn(|operand| input(index, operand))).collect()
}
