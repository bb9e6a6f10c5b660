//! Writes a program as a kernel, in the words of `dialect.h`. The walk is that of `cut`.

use super::cut::{UNROLL, WARP};
use super::expression::{Definitions, c_type, from_word};
use super::gather::Gather;
use super::program::{Load, Program, Store, Total};
use smallvec::SmallVec;

/// OpenCL promises 1024 bytes of them.
pub const MAX_PARAMS: usize = 128;

/// All that a kernel's text depends on, besides its program.
#[derive(PartialEq, Eq, Hash)]
pub struct Variant {
    /// Whether the pass is one line, along which every matrix is contiguous.
    pub flat: bool,
    /// One for each load.
    pub accesses: SmallVec<[Access; 16]>,
    /// Whether the words are too many to be parameters.
    pub words_in_memory: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    Word,
    Direct,
    /// Read in its own order into shared memory, and from there in the pass's.
    Tiled,
}

/// The parts of a kernel, by where they go.
#[derive(Default)]
struct Text {
    flat: bool,
    definitions: Definitions,
    /// In the order in which `Pass::launch` gives them.
    pointers: Vec<String>,
    words: Vec<String>,
    start: String,
    block_start: String,
    /// Each of these runs for the `UNROLL` entries of a step before the next begins.
    staging: String,
    loading: String,
    computing: String,
    each_line: Gather,
    whole: Gather,
}

pub fn kernel(program: &Program, variant: &Variant) -> String {
    let mut text = Text { flat: variant.flat, ..Text::default() };
    let walk =
        ["lines", "bands", "segments", "width", "line_lanes", "across", "line_at", "step_at"];
    let walk =
        ["length", "span", "blocks"].iter().chain(if variant.flat { &[][..] } else { &walk });
    text.words.extend(walk.map(|&word| word.into()));
    for (load, &access) in program.loads.iter().zip(&variant.accesses) {
        text.load(load, access);
    }
    for (index, &node) in program.nodes.iter().enumerate() {
        if let Some(value) = text.definitions.expression(&program.nodes, node) {
            text.computing +=
                &format!("        const {} v{index} = {value};\n", c_type(node.dtype));
        }
    }
    program.stores.iter().for_each(|store| text.store(store));
    if let Some(bytes) = program.totals.iter().map(|total| total.fold.state_bytes()).max() {
        text.start += &format!("  SHARED u64 room[GROUP * {}];\n", bytes / 8);
    }
    program.totals.iter().for_each(|total| text.total(total));
    text.assemble(variant.words_in_memory)
}

impl Text {
    /// Declares a view's parameters, and gives its entry at a line and a position.
    fn view(&mut self, name: &str, element: &str, line: &str, at: &str) -> String {
        self.pointers.push(format!("GLOBAL {element}* {name}"));
        self.words.push(format!("{name}_offset"));
        if self.flat {
            return format!("{name}[{name}_offset + {at}]");
        }
        self.words.extend([format!("{name}_line"), format!("{name}_step")]);
        format!("{name}[{name}_offset + {line} * {name}_line + {at} * {name}_step]")
    }

    fn load(&mut self, &Load { node, dtype, .. }: &Load, access: Access) {
        let (name, element) = (format!("in{node}"), c_type(dtype));
        let value = match access {
            Access::Word => {
                let value = from_word(&name, dtype);
                self.words.push(name);
                value
            }
            Access::Direct => {
                let entry = self.view(&name, &format!("const {element}"), "line", "at");
                self.start += &format!("  {element} x{node}[{UNROLL}];\n");
                self.loading += &format!("        x{node}[u] = {entry};\n");
                format!("x{node}[u]")
            }
            Access::Tiled => {
                let entry =
                    self.view(&name, &format!("const {element}"), "(band + y)", "(base + x)");
                // The padding puts the entries that a warp reads together in different banks.
                self.start += &format!("  SHARED {element} tile{node}[{WARP}][{DEPTH} + 1];\n");
                self.staging += &format!("        tile{node}[y][x] = {entry};\n");
                format!("tile{node}[own][lane + u * lanes]")
            }
        };
        self.computing += &format!("        const {element} v{node} = {value};\n");
    }

    fn store(&mut self, &Store { output, node, dtype, .. }: &Store) {
        let entry = self.view(&format!("out{output}"), c_type(dtype), "line", "at");
        self.computing += &format!("        {entry} = v{node};\n");
    }

    fn total(&mut self, &Total { output, node, axis, fold, .. }: &Total) {
        let (kind, state, sink) = (fold.name(), format!("state{output}"), format!("out{output}"));
        self.definitions.add(fold.definition() + &fold.lift());
        self.pointers.push(format!("GLOBAL u8* {sink}"));
        self.words.extend([format!("{sink}_offset"), format!("{sink}_count")]);
        let at = if axis.is_whole() && !self.flat { "line * line_at + at * step_at" } else { "at" };
        self.computing +=
            &format!("        {state} = {kind}_merge({state}, {kind}_lift(v{node}, {at}));\n");
        let (start, gather, index) = if axis.is_whole() {
            (&mut self.start, &mut self.whole, "GROUP_ID")
        } else {
            (&mut self.block_start, &mut self.each_line, "line * segments + segment")
        };
        *start += &format!("  {kind} {state} = {kind}_empty();\n");
        gather.add(fold, &state, &sink, index);
    }

    fn assemble(self, words_in_memory: bool) -> String {
        let Self { mut pointers, words, start, block_start, .. } = self;
        let block_end =
            self.each_line.text(["lane", "lanes", "(across ? run : 1)"], "line < lines");
        let end = self.whole.text(["THREAD", "GROUP", "1"], "1");
        let mut table = String::new();
        if words_in_memory {
            pointers.push("GLOBAL const i64* words".into());
            table.extend(
                words
                    .iter()
                    .zip(0..)
                    .map(|(word, k)| format!("  const i64 {word} = words[{k}];\n")),
            );
        } else {
            pointers.extend(words.iter().map(|word| format!("i64 {word}")));
        }
        let (definitions, params) = (self.definitions.text(), pointers.join(", "));
        let (thread, block) = if self.flat { (FLAT_THREAD, FLAT_BLOCK) } else { (THREAD, BLOCK) };

        let unrolled = |place: &str, body: &str| match body {
            "" => String::new(),
            _ => format!(
                "      UNROLLED for (i32 u = 0; u < {UNROLL}; u++) {{\n{place}{body}      }}\n"
            ),
        };
        let own =
            "        const i64 at = base + lane + u * lanes;\n        if (at >= stop) continue;\n";
        let mut step = unrolled(own, &self.loading);
        let computing = unrolled(own, &self.computing);
        if self.staging.is_empty() {
            step += &computing;
        } else {
            let place = format!(
                "        const i32 y = (THREAD + u * GROUP) / {DEPTH}, x = (THREAD + u * GROUP) % {DEPTH};
        if (band + y >= lines || base + x >= end) continue;\n"
            );
            let staging = unrolled(&place, &self.staging);
            step += &format!("{staging}      BARRIER;\n{computing}      BARRIER;\n");
        }
        format!(
            "{definitions}KERNEL({params}) {{
{table}{thread}{start}  for (i64 block = GROUP_ID; block < blocks; block += GROUPS) {{
{block}{block_start}    for (i64 base = begin; base < end; base += lanes * {UNROLL}) {{
{step}    }}
{block_end}  }}
{end}}}
"
        )
    }
}

/// The positions in a tile: `UNROLL` for each of the lanes that a band of `WARP` lines has.
const DEPTH: &str = "(GROUP / 8)";
const _: () = assert!(WARP / UNROLL == 8);

const FLAT_THREAD: &str = "  const i32 lanes = GROUP, lane = THREAD;\n";

const FLAT_BLOCK: &str = "    const i64 begin = block * span;
    const i64 end = begin + span < length ? begin + span : length, stop = end;
";

const THREAD: &str = "  const i32 lanes = (i32)line_lanes;
  const i32 run = across ? (i32)width : lanes, far_off = THREAD / run, near_by = THREAD % run;
  const i32 own = across ? near_by : far_off, lane = across ? far_off : near_by;
";

/// A thread with no line, or no lane, still comes to every barrier.
const BLOCK: &str =
    "    const i64 segment = block / bands, band = (block - segment * bands) * width;
    const i64 line = band + own, begin = segment * span;
    const i64 end = begin + span < length ? begin + span : length;
    const i64 stop = line < lines && lane < lanes ? end : 0;
";
