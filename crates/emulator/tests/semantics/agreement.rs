//! When the emulator's result counts as the GPU's.
//!
//! For the code that the GPU ran, every bit must agree, except in `tanh.approx`. Other targets compile to other
//! instructions, so what PTX leaves open may differ: a NaN's bits, and how a tensor core accumulates.

use crate::{RECORDED, Target};

/// The width and the exponent bits of the floats in a result.
type Floats = (u32, u32);

#[derive(Clone, Copy)]
pub struct Agreement {
    /// `None` if only equal bits agree.
    floats: Option<Floats>,
    /// How many representable numbers apart two results may be.
    steps: u64,
}

impl Agreement {
    pub fn of(kernel: &str, result_type: &str, target: Target) -> Agreement {
        let floats = match result_type {
            "f16" | "f16x2" => Some((16, 5)),
            "bf16" | "bf16x2" => Some((16, 8)),
            "f32" => Some((32, 8)),
            "f64" => Some((64, 11)),
            _ => None,
        };
        if kernel.starts_with("tanh_approx") {
            // A relative error of 2^-16, or the last place of a half.
            return Agreement { floats, steps: if result_type == "f32" { 1 << 8 } else { 1 } };
        }
        Agreement { floats: floats.filter(|_| target != RECORDED), steps: 0 }
    }

    pub fn holds(self, gpu: u64, ours: u64) -> bool {
        let Some((width, exponent_bits)) = self.floats else { return gpu == ours };
        (0..64).step_by(width as usize).all(|start| {
            let [gpu, ours] = [gpu, ours].map(|word| word >> start << (64 - width));
            match [gpu, ours].map(|float| float << 1 > !(u64::MAX >> exponent_bits)) {
                [false, false] => gpu.abs_diff(ours) >> (64 - width) <= self.steps,
                both_nan => both_nan == [true; 2],
            }
        })
    }
}
