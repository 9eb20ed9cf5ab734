//! Tests of the whole program, laid out like `src/`.

mod agent;
mod ask;
mod checkpoint;
mod claude;
mod cli;
mod engine;
mod gateway;
mod guest;
mod harness;
mod home;
mod image;
mod layout;
mod manual;
mod mock;
mod prepare;
mod server;
mod session;
mod storage;
mod supervisor;
mod terminal;
mod workspace;
