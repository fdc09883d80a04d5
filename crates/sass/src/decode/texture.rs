//! Textures and surfaces. All are queued. `TMML` and `FOOTPRINT` serve only graphics and have no rows.

use super::operands::{A, B, C, D, Operands, P_OUT, RESERVED, data_size};
use super::table::{Row, row};
use crate::Family::{Blackwell, BlackwellRtx, Hopper};

pub const ROWS: &[Row] = &[
    // The texture is named in a constant bank or by uniform registers.
    row("TEX", &[0xb60], sample).queued().until(Hopper),
    row("TEX", &[0x1f60], sample).queued(),
    row("TLD4", &[0xb63], gather).queued().until(Hopper),
    row("TLD4", &[0x1f63], gather).queued(),
    row("TLD", &[0xb66], fetch).queued().until(Hopper),
    row("TLD", &[0x1f66], fetch).queued(),
    row("TXD", &[0xb6c], with_gradients).queued().until(Hopper),
    row("TXD", &[0x1f6c], with_gradients).queued(),
    row("TXQ", &[0xb6f], query).queued().until(Hopper),
    row("TXQ", &[0x1f6f], query).queued(),
    // `.B`: by a handle among the general registers.
    row("TEX", &[0x361], sample).queued().until(Hopper),
    row("TEX", &[0x1d61], sample).queued().since(Blackwell),
    row("TLD4", &[0x364], gather).queued().until(Hopper),
    row("TLD4", &[0x1d64], gather).queued().since(Blackwell),
    row("TLD", &[0x367], fetch).queued().until(Hopper),
    row("TLD", &[0x1d67], fetch).queued().since(Blackwell),
    row("TXD", &[0x36d], with_gradients).queued().until(Hopper),
    row("TXD", &[0x1d6d], with_gradients).queued().since(Blackwell),
    row("TXQ", &[0x370], query).queued(),
    // Surfaces come in the same three ways.
    row("SUATOM", &[0x593], |o| atomic(o, 1)).queued().until(Hopper),
    row("SUATOM", &[0x1f93], |o| atomic(o, 1)).queued(),
    row("SUATOM", &[0x394], |o| atomic(o, 1).read(C, 1)).queued(),
    row("SUATOM", &[0x595], |o| atomic(o, 2)).queued().until(Hopper),
    row("SUATOM", &[0x1f95], |o| atomic(o, 2)).queued(),
    row("SUATOM", &[0x396], |o| atomic(o, 2).read(C, 1)).queued(),
    row("SULD", &[0xb97], |o| load(o, components)).queued().until(Hopper),
    row("SULD", &[0x1f97], |o| load(o, components)).queued(),
    row("SULD", &[0x998], |o| load(o, components).read(C, 1)).queued(),
    row("SULD", &[0xb99], |o| load(o, data_size)).queued().until(Hopper),
    row("SULD", &[0x1f99], |o| load(o, data_size)).queued(),
    row("SULD", &[0x99a], |o| load(o, data_size).read(C, 1)).queued(),
    row("SUST", &[0xb9b], |o| store(o, components)).queued().until(Hopper),
    row("SUST", &[0x1f9b], |o| store(o, components)).queued(),
    row("SUST", &[0x99c], |o| store(o, components).read(C, 1)).queued(),
    row("SUST", &[0xb9d], |o| store(o, data_size)).queued().until(Hopper),
    row("SUST", &[0x1f9d], |o| store(o, data_size)).queued(),
    row("SUST", &[0x99e], |o| store(o, data_size).read(C, 1)).queued(),
    row("SURED", &[0x59f], |o| store(o, atomic_size)).queued().until(Hopper),
    row("SURED", &[0x1f9f], |o| store(o, atomic_size)).queued(),
    row("SURED", &[0x3a0], |o| store(o, atomic_size).read(C, 1)).queued(),
];

const UNIFORM_HANDLE: u32 = 40;
/// On sm_120 some parameters may be uniform.
const UNIFORM_PARAMETERS: u32 = 48;
const LAYERED: u32 = 63;

/// How many registers hold a texture's handle.
fn handle(o: &Operands) -> u32 {
    if o.family >= Blackwell { u32::from(o.form() != 7) } else { u32::from(!o.has_uniform() && o.bit(59)) }
}

fn dimensions(o: &Operands) -> u32 {
    (o.bits(61, 2) + 1).min(3)
}

/// One in general registers, or one in uniform ones.
#[derive(Clone, Copy, Default)]
struct Parameters {
    general: u32,
    uniform: u32,
}

impl Parameters {
    /// From a two-bit field: 1 is general and 2 uniform.
    fn placed(o: &Operands, field: u32) -> Self {
        Self { general: o.bits(field, 1), uniform: o.bits(field + 1, 1) }
    }

    fn general(general: u32) -> Self {
        Self { general, uniform: 0 }
    }
}

fn layer(o: &Operands) -> Parameters {
    let uniform = u32::from(o.family == BlackwellRtx && o.bit(58));
    Parameters { general: o.bits(LAYERED, 1) & !uniform, uniform }
}

fn offsets(o: &Operands) -> Parameters {
    if o.family >= Blackwell { Parameters::placed(o, 56) } else { Parameters::general(o.bits(76, 1)) }
}

/// The components in a mask fill a first and then a second pair of registers, or with `.F16` a register each.
fn results(o: &mut Operands, halves: bool) -> &mut Operands {
    let count = if halves { 0 } else { o.bits(72, 4).count_ones() };
    let uniform_handle = if o.form() == 7 { 2 } else { 0 };
    o.write(D, count.clamp(1, 2)).write(C, if count == 4 { 2 } else { 1 }).read_uniform(UNIFORM_HANDLE, uniform_handle)
}

/// `a` starts the coordinates and `b` the other parameters, unless `.SCR` shares them all out evenly.
fn lookup(o: &mut Operands, coordinates: u32, others: u32, uniform: u32) -> &mut Operands {
    let all = coordinates + others;
    let (a, b) = if o.bit(60) { (all.div_ceil(2), all / 2) } else { (coordinates, others) };
    access(o.require(!o.bit(60) || all <= 4), a, b, uniform)
}

fn access(o: &mut Operands, a: u32, b: u32, uniform: u32) -> &mut Operands {
    let uniform = if o.family == BlackwellRtx { uniform.max(1) } else { 0 };
    results(o, o.bits(79, 2) != 0)
        .require(a <= 4 && b <= 4)
        .set(P_OUT)
        .read(A, a)
        .read(B, b.max(1))
        .read_uniform(UNIFORM_PARAMETERS, uniform)
}

fn sample(o: &mut Operands) -> &mut Operands {
    // Which modes take a level of detail or a bias, and which a clamp, that shares a register with the layer.
    let mode = if o.family >= Blackwell { o.bits(59, 1) | o.bits(87, 3) << 1 } else { o.bits(87, 3) };
    let level = u32::from(matches!(mode, 2 | 3 | 5 | 10));
    let clamp = u32::from(matches!(mode, 4 | 5 | 9) || mode == 6 && o.family < Blackwell);
    let uniform_level = u32::from(o.family == BlackwellRtx && matches!(mode, 6 | 7 | 9));
    let uniform_clamp = u32::from(matches!(mode, 8 | 10));
    let (layer, offsets) = (layer(o), offsets(o));
    let others = handle(o) + level + offsets.general + o.bits(78, 1);
    let uniform = (layer.uniform | uniform_clamp) + uniform_level + offsets.uniform;
    lookup(o, dimensions(o) + (layer.general | clamp), others, uniform)
}

fn gather(o: &mut Operands) -> &mut Operands {
    let offsets = o.choose(o.bits(76, 2), &[0, 1, 2, 0]);
    let (layer, uniform_offsets) = (layer(o), u32::from(o.bits(76, 2) == 3));
    lookup(o, dimensions(o) + layer.general, handle(o) + offsets + o.bits(78, 1), layer.uniform + uniform_offsets)
}

fn fetch(o: &mut Operands) -> &mut Operands {
    let (level, sample) = if o.family >= Blackwell {
        (Parameters::placed(o, 87), Parameters::placed(o, 77))
    } else {
        (Parameters::general(o.bits(88, 1)), Parameters::general(o.bits(78, 1)))
    };
    let (layer, offsets) = (layer(o), offsets(o));
    let others = handle(o) + level.general + sample.general + offsets.general;
    lookup(o, dimensions(o) + layer.general, others, layer.uniform + level.uniform + sample.uniform + offsets.uniform)
}

/// `b` holds only the gradients. The layer, the offsets and the clamp share a register.
fn with_gradients(o: &mut Operands) -> &mut Operands {
    let clamp = if o.family >= Blackwell { Parameters::placed(o, 87) } else { Parameters::general(o.bits(87, 1)) };
    let shared = layer(o).general | offsets(o).general | clamp.general;
    let (a, b) = (handle(o) + dimensions(o) + shared, 2 * dimensions(o));
    access(o, a, b, 1)
}

/// All but the query for the texture's type take an index.
fn query(o: &mut Operands) -> &mut Operands {
    let count = handle(o) + u32::from(o.bits(62, 2) != 1);
    results(o, false).read(A, count.max(1))
}

fn surface(o: &mut Operands) -> &mut Operands {
    // 1D, a buffer, layered 1D, 2D, layered 2D, 3D.
    let shape = o.bits(61, 3);
    let uniform_layer = o.family == BlackwellRtx && o.bit(58) && matches!(shape, 2 | 4);
    let coordinates = o.choose(shape, &[1, 1, 2, 2, 3, 3]).saturating_sub(uniform_layer.into());
    let parameters = u32::from(o.family == BlackwellRtx);
    o.when(o.has_uniform(), |o| o.read_uniform(UNIFORM_HANDLE, 1))
        .read(A, coordinates)
        .read_uniform(UNIFORM_PARAMETERS, parameters)
}

/// `.R`, `.RG` or all four.
fn components(o: &mut Operands) -> u32 {
    let count = o.bits(72, 4).count_ones();
    o.choose(count, &[RESERVED, 1, 2, RESERVED, 4])
}

fn atomic_size(o: &mut Operands) -> u32 {
    o.choose(o.bits(73, 3), &[1, 1, 2, 1, 1, 2, 1, 2])
}

fn load(o: &mut Operands, size: fn(&mut Operands) -> u32) -> &mut Operands {
    let count = size(o);
    surface(o).write(D, count).set(P_OUT)
}

fn store(o: &mut Operands, size: fn(&mut Operands) -> u32) -> &mut Operands {
    let count = size(o);
    surface(o).read(B, count)
}

fn atomic(o: &mut Operands, values: u32) -> &mut Operands {
    let count = atomic_size(o);
    load(o, atomic_size).read(B, values * count)
}
