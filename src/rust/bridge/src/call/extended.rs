//! Doubles to and from the two formats of `long double`, as C's casts convert them.

use llvmr_jit::Extended;

const BIAS: i32 = 16383;
const ALL_ONES: i32 = 0x7fff;
/// The bits of a double's fraction, and of a quad's.
const FRACTION: u32 = 52;
const QUAD_FRACTION: u32 = 112;
/// How many of the last bits of a quad's fraction x87 lacks.
const X87_SHORTFALL: u32 = 49;

const fn low_bits(count: u32) -> u128 {
    (1 << count) - 1
}

/// Exact. A NaN keeps its payload, so that R's `NA` stays itself.
pub fn widen(number: f64, format: Extended) -> u128 {
    let fraction = u128::from(number.to_bits()) & low_bits(FRACTION);
    let (exponent, fraction) = match (number.to_bits() >> FRACTION) as i32 & 0x7ff {
        0 if fraction == 0 => (0, 0),
        0 => {
            let shift = FRACTION - fraction.ilog2();
            (BIAS - 1022 - shift as i32, fraction << shift & low_bits(FRACTION))
        }
        0x7ff => (ALL_ONES, fraction | u128::from(number.is_nan()) << (FRACTION - 1)),
        exponent => (exponent - 1023 + BIAS, fraction),
    };
    let head = u128::from(number.is_sign_negative()) << 15 | exponent as u128;
    let fraction = fraction << (QUAD_FRACTION - FRACTION);
    match format {
        Extended::Quad => head << QUAD_FRACTION | fraction,
        // x87 stores the leading one.
        Extended::X87 => head << 64 | u128::from(exponent != 0) << 63 | fraction >> X87_SHORTFALL,
    }
}

/// To the nearest double, and in a tie to the even one.
pub fn narrow(bits: u128, format: Extended) -> f64 {
    let (head, fraction) = match format {
        Extended::Quad => (bits >> QUAD_FRACTION, bits & low_bits(QUAD_FRACTION)),
        Extended::X87 => (bits >> 64, (bits & low_bits(63)) << X87_SHORTFALL),
    };
    let magnitude = match head as i32 & ALL_ONES {
        ALL_ONES if fraction != 0 => {
            let payload = (fraction >> (QUAD_FRACTION - FRACTION)) as u64;
            f64::INFINITY.to_bits() | 1 << (FRACTION - 1) | payload
        }
        exponent => rounded(exponent - BIAS, 1 << QUAD_FRACTION | fraction),
    };
    f64::from_bits((head as u64 >> 15 & 1) << 63 | magnitude)
}

/// The bits of the double nearest to `significand * 2^(exponent - 112)`.
fn rounded(exponent: i32, significand: u128) -> u64 {
    match exponent {
        1024.. => return f64::INFINITY.to_bits(),
        ..-1075 => return 0,
        _ => {}
    }
    // A subnormal has room for fewer bits.
    let dropped = QUAD_FRACTION - FRACTION + (-1022 - exponent).max(0) as u32;
    let kept = (significand + low_bits(dropped - 1) + (significand >> dropped & 1)) >> dropped;
    // The leading one adds to the exponent, and so does a carry out of the fraction.
    (((exponent + 1022).max(0) as u64) << FRACTION) + kept as u64
}
