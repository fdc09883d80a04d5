//! Makes the twins of kernels that launch from the device launch twins in turn, each with counters of its own.
//!
//! Device code launches in three steps: it asks the driver for a buffer, writes the parameters there, and hands the
//! buffer back. A twin asks a helper in place of the driver. The helper takes counters from a [`pool`], asks the driver
//! for a buffer for the child's twin, and puts the counters' address behind the child's parameters. If anything is
//! lacking it asks for the child itself, which then runs unchanged and uncounted.
//!
//! The helper is compiled from `children.ptx` by the caller. It is appended to each twin that needs it, where it counts
//! as the driver's code, and only a relocation leads there. No instruction of the twin changes, so this step comes after
//! the rewriter and the verifier have done their work.

pub mod pool;

use std::collections::{BTreeSet, HashMap};

use warpcount_cubin::attribute::{self, Attribute};
use warpcount_cubin::{Cubin, Editor, Error, Function, Relocation, Symbol, SymbolIndex};
use warpcount_sass::{Family, INSTRUCTION_BYTES, encode};

use crate::{Kernel, Refusal, Twin};

pub const HELPER_PTX: &str = include_str!("children.ptx");
/// Compile the helper with this limit. Every kernel that calls a function has as many.
pub const HELPER_REGISTERS: u32 = 24;

const HELPER: &str = "warpcount_prepare_child";
const PREPARE: &str = "__cuda_syscall_cnpv2GetParameterBufferV2";
const LAUNCH: &str = "__cuda_syscall_cnpv2LaunchDeviceV2";
/// How the names start of the driver's functions that launch a kernel or a graph.
const LAUNCHERS: [&str; 5] =
    ["__cuda_syscall_cnpv2Launch", "cudaLaunchDevice", "__cudaCDP2LaunchDevice", "cnpLaunch", "cudaGraphLaunch"];
/// By the calling convention, the helper's last argument is in this pair, which the driver's function may overwrite too.
const COUNTERS_ARGUMENT: u8 = 14;
/// A function starts at a multiple of this.
const CODE_ALIGNMENT: usize = 128;
const ALL_SCOREBOARDS: u8 = 0x3f;
/// The relocation for the 64-bit value by which device code names a kernel.
const KERNEL_DESCRIPTOR: u32 = 0x23;
/// That one, and those for its halves in an instruction.
const DESCRIPTOR_KINDS: [u32; 3] = [KERNEL_DESCRIPTOR, 0x3e, 0x3f];
/// `st_info` of a global variable.
const GLOBAL_VARIABLE: u8 = 0x11;
/// In `.nv.callgraph`, opens the list of the kernels whose descriptors a function takes.
const DESCRIPTORS_TAKEN: u32 = -4i32 as u32;

/// A cubin whose twins launch twins.
pub struct Redirected {
    pub cubin: Vec<u8>,
    /// The name of a new variable. For each child it holds the kernel's descriptor, and then that of its twin or zero.
    pub table: String,
    /// The kernels that may be launched from the device, in the order of the table.
    pub children: Vec<String>,
}

/// The helper's code, and what it needs.
struct Helper<'c> {
    code: &'c [u8],
    /// With whether each names the driver's function. The others name the helper itself.
    relocations: Vec<(Relocation, bool)>,
    registers: u32,
    stack_bytes: u32,
}

/// Refuses a kernel whose code names `symbol`, if that launches from the device in a way that cannot be followed.
pub(crate) fn check_launcher(symbol: &Symbol<'_>, kernel: &Function<'_>, family: Family) -> Result<(), Refusal> {
    if symbol.section.is_some() || !LAUNCHERS.iter().any(|launcher| symbol.name.starts_with(launcher)) {
        Ok(())
    } else if symbol.name != LAUNCH {
        Err(Refusal::DeviceLaunch("by a call that cannot be followed"))
    } else if family != Family::Hopper {
        Err(Refusal::DeviceLaunch("which is counted only on sm_90"))
    } else if kernel.stack_bytes.is_none() {
        Err(Refusal::DeviceLaunch("and its recursion may need the stack that following the launches would take"))
    } else {
        Ok(())
    }
}

/// The names of the kernels whose twins launch from the device. Without [`redirect`] they would launch the originals.
pub fn parents(rewritten: &[u8], kernels: &[Kernel]) -> Result<BTreeSet<String>, Error> {
    let cubin = Cubin::parse(rewritten)?;
    let mut parents = BTreeSet::new();
    let Some(prepare) = find_symbol(&cubin, PREPARE) else { return Ok(parents) };
    for (name, _, function) in twins(&cubin, kernels) {
        if cubin.relocations(function.text)?.iter().any(|relocation| relocation.symbol == prepare) {
            parents.insert(name.to_owned());
        }
    }
    Ok(parents)
}

/// `cubin` and `kernels` are what the rewriter made, and `helper` is [`HELPER_PTX`], compiled and linked.
pub fn redirect(
    cubin: &Cubin<'_>,
    kernels: &[Kernel],
    helper: &Cubin<'_>,
    suffix: &str,
) -> Result<Redirected, Refusal> {
    let helper = Helper::read(helper).ok_or(Refusal::DeviceLaunch("and the code that follows launches is unusable"))?;
    let prepare = find_symbol(cubin, PREPARE).ok_or(Refusal::Unlinked)?;
    let twins = twins(cubin, kernels);
    let twin_symbols: HashMap<_, _> = twins.iter().map(|&(name, _, function)| (name, function.symbol)).collect();

    let mut parents = Vec::new();
    for &(_, twin, function) in &twins {
        if cubin.relocations(function.text)?.iter().any(|relocation| relocation.symbol == prepare) {
            parents.push((twin, function));
        }
    }
    let children = described_kernels(cubin)?;
    let name_of = |child| cubin.symbol(child).map_or("", |symbol| symbol.name);
    let pairs: Vec<_> = children.iter().map(|&child| (child, twin_symbols.get(name_of(child)).copied())).collect();

    let mut editor = Editor::new(cubin)?;
    for &(twin, function) in &parents {
        append_helper(cubin, &mut editor, twin, function, &helper, prepare)?;
        list_children(cubin, &mut editor, function, &pairs)?;
    }
    let parents: BTreeSet<_> = parents.iter().map(|(_, function)| function.symbol.0).collect();
    grow_stacks(cubin, &mut editor, &parents, helper.stack_bytes)?;
    extend_call_graph(cubin, &mut editor, &parents, &pairs);
    let table = format!("children{suffix}");
    add_table(cubin, &mut editor, &table, &pairs)?;
    let children = children.into_iter().map(|child| name_of(child).to_owned()).collect();
    Ok(Redirected { cubin: editor.finish(), table, children })
}

impl<'c> Helper<'c> {
    /// `None` if the compiler has made it depend on anything that is not copied with its code.
    fn read(cubin: &'c Cubin<'_>) -> Option<Self> {
        let function = cubin.functions().iter().find(|function| function.name == HELPER)?;
        let prepare = find_symbol(cubin, PREPARE)?;
        let classify = |relocation: Relocation| {
            let is_known = relocation.symbol == prepare || relocation.symbol == function.symbol;
            (is_known && relocation.addend.is_some()).then_some((relocation, relocation.symbol == prepare))
        };
        let relocations: Vec<_> =
            cubin.relocations(function.text).ok()?.into_iter().map(classify).collect::<Option<_>>()?;
        let is_constants = |name: &str| name.starts_with(".nv.constant") && !name.starts_with(".nv.constant0");
        let has_constants = cubin.sections().any(|(_, section)| is_constants(&section.name) && section.size() != 0);
        let calls_driver = relocations.iter().any(|&(_, is_call)| is_call);
        // The only kernel does nothing but call the helper, so the stack that it needs is the helper's.
        let stack_bytes = cubin.kernels().next()?.stack_bytes?;
        let helper = Self { code: cubin.code(function), relocations, registers: function.registers, stack_bytes };
        (calls_driver && !has_constants).then_some(helper)
    }
}

fn find_symbol(cubin: &Cubin<'_>, name: &str) -> Option<SymbolIndex> {
    cubin.symbols().find(|(_, symbol)| symbol.name == name).map(|(index, _)| index)
}

/// The kernels whose descriptor any code or data holds. Device code can launch no others.
fn described_kernels(cubin: &Cubin<'_>) -> Result<BTreeSet<SymbolIndex>, Error> {
    let mut kernels = BTreeSet::new();
    for (section, _) in cubin.sections().filter(|(_, section)| section.is_loaded()) {
        let relocations = cubin.relocations(section)?.into_iter();
        let symbols = relocations.filter(|it| DESCRIPTOR_KINDS.contains(&it.kind)).map(|it| it.symbol);
        kernels.extend(symbols.filter(|&symbol| cubin.symbol(symbol).is_some_and(Symbol::is_kernel)));
    }
    Ok(kernels)
}

/// Each twin, with its kernel's name and its own function.
fn twins<'c, 'a>(cubin: &'c Cubin<'a>, kernels: &'c [Kernel]) -> Vec<(&'c str, &'c Twin, &'c Function<'a>)> {
    let functions: HashMap<_, _> = cubin.kernels().map(|function| (function.name, function)).collect();
    let find = |kernel: &'c Kernel| {
        let twin = kernel.twin.as_ref().ok()?;
        Some((kernel.name.as_str(), twin, *functions.get(twin.name.as_str())?))
    };
    kernels.iter().filter_map(find).collect()
}

/// Puts the helper behind the twin's code, after an instruction that gives it the twin's counters, and calls that.
fn append_helper(
    cubin: &Cubin<'_>,
    editor: &mut Editor<'_>,
    twin: &Twin,
    function: &Function<'_>,
    helper: &Helper<'_>,
    prepare: SymbolIndex,
) -> Result<(), Refusal> {
    if helper.registers > function.registers {
        return Err(Refusal::DeviceLaunch("and has too few registers for the code that follows launches"));
    }
    let in_bank = cubin.parameter_bank(function)?.base as usize + twin.parameter_offset;
    let load = encode::load_constant_pair(COUNTERS_ARGUMENT, in_bank as u16);
    let mut entry = vec![load.waiting(ALL_SCOREBOARDS).holding_until_written(0).stalling(2)];
    entry.resize(CODE_ALIGNMENT / INSTRUCTION_BYTES, encode::nop().waiting(1).stalling(2));

    let code = editor.data_mut(function.text);
    while !code.len().is_multiple_of(CODE_ALIGNMENT) {
        code.extend(encode::nop().to_bytes());
    }
    let entry_offset = code.len() as i64;
    code.extend(entry.into_iter().flat_map(|word| word.to_bytes()));
    let helper_offset = code.len() as i64;
    code.extend(helper.code);
    let size = code.len() as u64;
    editor.resize_symbol(function.symbol, size);

    let mut relocations = cubin.relocations(function.text)?;
    for call in relocations.iter_mut().filter(|relocation| relocation.symbol == prepare) {
        *call = Relocation { symbol: function.symbol, addend: Some(entry_offset), ..*call };
    }
    for &(relocation, is_call) in &helper.relocations {
        let offset = relocation.offset + helper_offset as u64;
        let addend = relocation.addend.map(|addend| addend + helper_offset);
        relocations.push(match is_call {
            true => Relocation { offset, symbol: prepare, ..relocation },
            false => Relocation { offset, symbol: function.symbol, addend, ..relocation },
        });
    }
    Ok(editor.replace_relocations(cubin, function.text, &relocations)?)
}

/// Adds the children and their twins to the symbols that the driver loads before it runs the parent. As in the linker's
/// own lists, a kernel does not name itself. So the twin of one that launches itself has not named its kernel yet.
fn list_children(
    cubin: &Cubin<'_>,
    editor: &mut Editor<'_>,
    parent: &Function<'_>,
    pairs: &[(SymbolIndex, Option<SymbolIndex>)],
) -> Result<(), Refusal> {
    let info = cubin.attached_named(parent.text, ".nv.info.").ok_or(Refusal::Unlinked)?;
    let data = editor.data_mut(info);
    data.clear();
    for mut record in cubin.attributes(info)? {
        if record.kind == attribute::EXTERNS {
            let kernels = pairs.iter().flat_map(|&(kernel, twin)| [Some(kernel), twin]).flatten();
            let others = kernels.filter(|&kernel| kernel != parent.symbol).map(|kernel| kernel.0);
            let symbols: BTreeSet<_> = record.words().into_iter().chain(others).collect();
            record = Attribute::from_words(record.kind, symbols);
        }
        record.write(data)?;
    }
    Ok(())
}

fn grow_stacks(cubin: &Cubin<'_>, editor: &mut Editor<'_>, parents: &BTreeSet<u32>, bytes: u32) -> Result<(), Refusal> {
    let info = cubin.section_named(".nv.info").ok_or(Refusal::Unlinked)?;
    let data = editor.data_mut(info);
    data.clear();
    for mut record in cubin.attributes(info)? {
        let is_stack = matches!(record.kind, attribute::FRAME_SIZE | attribute::MIN_STACK_SIZE);
        if let Some([symbol, size]) = record.exactly().filter(|[symbol, _]| is_stack && parents.contains(symbol)) {
            record = Attribute::from_words(record.kind, [symbol, size.saturating_add(bytes)]);
        }
        record.write(data)?;
    }
    Ok(())
}

/// Where a parent's twin takes a child's descriptor, it now takes that of the child's twin too.
fn extend_call_graph(
    cubin: &Cubin<'_>,
    editor: &mut Editor<'_>,
    parents: &BTreeSet<u32>,
    pairs: &[(SymbolIndex, Option<SymbolIndex>)],
) {
    let Some(section) = cubin.section_named(".nv.callgraph") else { return };
    let data = editor.data_mut(section);
    data.clear();
    let mut list = 0;
    for row in cubin.section(section).data.as_chunks::<4>().0.as_chunks::<2>().0 {
        let [from, to] = row.map(u32::from_le_bytes);
        data.extend(row.as_flattened());
        if from == 0 {
            list = to;
        } else if list == DESCRIPTORS_TAKEN
            && parents.contains(&from)
            && let Some((_, Some(twin))) = pairs.iter().find(|(child, _)| child.0 == to)
        {
            data.extend([from, twin.0].map(u32::to_le_bytes).as_flattened());
        }
    }
}

/// Adds the variable that the driver fills with the descriptors as it loads the module.
fn add_table(
    cubin: &Cubin<'_>,
    editor: &mut Editor<'_>,
    name: &str,
    pairs: &[(SymbolIndex, Option<SymbolIndex>)],
) -> Result<(), Refusal> {
    const WORD: usize = size_of::<u64>();
    let section = cubin.section_named(".nv.global.init").filter(|&it| cubin.section(it).alignment() >= WORD as u64);
    let section = section.ok_or(Refusal::DeviceLaunch("and its module has no room for a table of kernels"))?;
    let data = editor.data_mut(section);
    let start = data.len().next_multiple_of(WORD);
    // A variable must not be empty.
    let size = pairs.len().max(1) * 2 * WORD;
    data.resize(start + size, 0);
    let (value, size) = (start as u64, size as u64);
    editor.add_symbol(&Symbol { name, section: Some(section), value, size, info: GLOBAL_VARIABLE, other: 0 });

    let mut relocations = cubin.relocations(section)?;
    let entries = pairs.iter().flat_map(|&(kernel, twin)| [Some(kernel), twin]);
    for (offset, symbol) in (value..).step_by(WORD).zip(entries) {
        relocations.extend(symbol.map(|symbol| Relocation {
            offset,
            kind: KERNEL_DESCRIPTOR,
            symbol,
            addend: Some(0),
        }));
    }
    Ok(editor.replace_relocations(cubin, section, &relocations)?)
}
