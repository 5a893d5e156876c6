//! The `fortwarp` program as users and editors meet it.

mod architecture;
mod cli;
mod client;
mod conformance;
mod differential;
mod editors;
mod escaping;
mod fixes;
mod fypp;
mod history;
mod limits;
mod measure;
mod mock_gpu;
mod navigation;
mod profile;
mod project;
mod protocol;
mod replay;
mod residency;
mod safety;
mod saved;
mod sizes;
mod tuning;
mod twins;
