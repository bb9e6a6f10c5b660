//! The text that merges the states of an aggregate that different threads hold.

use super::fold::Fold;

/// Merges the lanes of a line in a fixed tree, through the shared array `room`. The aggregates
/// take turns at one pair of barriers, since each further one multiplies PoCL's time to compile.
#[derive(Default)]
pub struct Gather {
    turns: usize,
    offers: String,
    merges: String,
    puts: String,
}

impl Gather {
    /// The result goes to place `index` of the parameter `sink`.
    pub fn add(&mut self, fold: Fold, state: &str, sink: &str, index: &str) {
        let (kind, turn) = (fold.name(), self.turns);
        let (when, room) =
            (format!("        if (turn == {turn})"), format!("((LOCAL {kind}*)room)"));
        self.offers += &format!("{when} {room}[THREAD] = {state};\n");
        self.merges += &format!("{when} {state} = {kind}_merge({state}, {room}[partner]);\n");
        self.puts +=
            &format!("    {kind}_put({state}, {sink} + {sink}_offset, {index}, {sink}_count);\n");
        self.turns += 1;
    }

    /// Every thread of the group must come here. A line's lanes are `gap` threads apart. A slot is
    /// written once in a turn, so one barrier serves each round.
    pub fn text(&self, [lane, lanes, gap]: [&str; 3], has_line: &str) -> String {
        let Self { turns, offers, merges, puts } = self;
        if *turns == 0 {
            return String::new();
        }
        format!(
            "  for (i32 turn = 0; turn < {turns}; turn++) {{
    for (i32 live = {lanes}; live > 1; live = (live + 1) / 2) {{
      const i32 kept = (live + 1) / 2, partner = THREAD + kept * {gap};
      if ({lane} >= kept && {lane} < live) {{\n{offers}      }}
      BARRIER;
      if ({lane} + kept < live) {{\n{merges}      }}
    }}
    BARRIER;
  }}
  if ({lane} == 0 && {has_line}) {{\n{puts}  }}
"
        )
    }
}

/// The kernel that merges, for each of `lines` results, the `parts` states that a launch left.
pub fn join(fold: Fold) -> String {
    let (definition, kind, mut gather) = (fold.definition(), fold.name(), Gather::default());
    gather.add(fold, "state", "to", "line");
    let gather = gather.text(["lane", "lanes", "1"], "line < lines");
    format!(
        "{definition}KERNEL(GLOBAL const {kind}* from, GLOBAL u8* to, i64 to_offset, i64 to_count,
       i64 lines, i64 parts, i64 line_lanes) {{
  SHARED {kind} room[GROUP];
  const i32 lanes = (i32)line_lanes, lane = THREAD % lanes, width = GROUP / lanes;
  for (i64 band = GROUP_ID * width; band < lines; band += GROUPS * width) {{
    const i64 line = band + THREAD / lanes;
    {kind} state = {kind}_empty();
    for (i64 part = lane; line < lines && part < parts; part += lanes)
      state = {kind}_merge(state, from[line * parts + part]);
{gather}  }}
}}
"
    )
}
