//! The same workloads in CuPy or PyTorch, through `python3`.

use super::bench::{PATIENCE, TURNS};
use std::collections::HashMap;
use std::process::Command;

pub struct Peer {
    pub library: String,
    /// By workload.
    pub seconds: HashMap<String, f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum NoPeer {
    #[error("CuPy and PyTorch are compared on CUDA devices only")]
    NotCuda,
    #[error("nothing to compare with: `python3` found neither CuPy nor PyTorch with a CUDA device")]
    NotFound,
    #[error("nothing to compare with: Python failed with {0}")]
    Failed(String),
}

/// For matrices of n×n, and products of m×m.
pub fn measure(device: &str, n: usize, m: usize) -> Result<Peer, NoPeer> {
    let ordinal = device.strip_prefix("cuda:").ok_or(NoPeer::NotCuda)?;
    // With `-c` alone, files in the working directory would be imported in place of the libraries.
    let script =
        concat!("import sys; sys.path = [p for p in sys.path if p]\n", include_str!("peer.py"));
    let output = Command::new("python3")
        .args(["-c", script, ordinal])
        .args([n, m, TURNS].map(|number| number.to_string()))
        .arg(PATIENCE.to_string())
        .output()
        .map_err(|_| NoPeer::NotFound)?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let last = complaint.lines().last().map_or_else(|| output.status.to_string(), Into::into);
        return Err(NoPeer::Failed(last));
    }
    read(&String::from_utf8_lossy(&output.stdout)).ok_or(NoPeer::NotFound)
}

/// Lines of `library workload seconds`, among whatever else the library printed.
pub fn read(output: &str) -> Option<Peer> {
    let rows = output.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [library, workload, seconds] => Some((library, workload, seconds.parse().ok()?)),
        _ => None,
    });
    let library = rows.clone().next_back()?.0.into();
    Some(Peer { library, seconds: rows.map(|(_, name, seconds)| (name.into(), seconds)).collect() })
}
