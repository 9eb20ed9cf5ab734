mod harness;
mod launch;
mod mock;
mod terminal;
