//! The ways out of native code, back to the interpreter.

use super::translate::Translator;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

#[derive(Default)]
pub struct Exits {
    /// A step since which nothing has been overwritten, so the interpreter can start again there.
    restart: usize,
    /// The way out that all the guards since then share. It is made when the first needs it.
    current: Option<Block>,
    all: Vec<(usize, Block)>,
}

impl Exits {
    pub fn restart_at(&mut self, step: usize) {
        (self.restart, self.current) = (step, None);
    }
}

impl Translator<'_> {
    /// Leaves the step to the interpreter unless the condition holds.
    pub fn require(&mut self, condition: Value) {
        let exit = self.exit();
        self.go_on_if(condition, exit);
    }

    pub fn leave_if(&mut self, condition: Value) {
        let condition =
            self.taken.map_or(condition, |taken| self.builder.ins().band(taken, condition));
        let exit = self.exit();
        self.go_on_unless(condition, exit);
    }

    pub fn leave(&mut self) {
        let exit = self.exit();
        self.builder.ins().jump(exit, &[]);
    }

    fn exit(&mut self) -> Block {
        let Exits { restart, current, all } = &mut self.exits;
        *current.get_or_insert_with(|| {
            let block = self.builder.create_block();
            self.builder.set_cold_block(block);
            all.push((*restart, block));
            block
        })
    }

    pub fn write_exits(&mut self) {
        for (at, block) in std::mem::take(&mut self.exits.all) {
            self.builder.switch_to_block(block);
            self.store_scalars(at);
            let at = self.int(at as i64);
            self.builder.ins().return_(&[at]);
        }
    }
}
