//! Ways to start Open MPI's ranks on this machine, with no traffic beyond it.

use std::fmt;

use xshell::{Cmd, Shell, cmd};

/// A job that takes longer has hung.
const SECONDS: u32 = 300;

#[derive(Clone, Copy)]
pub struct Launch {
    pub ranks: usize,
    /// Whether the ranks talk by TCP over the loopback interface, instead of shared memory.
    pub tcp: bool,
}

impl Launch {
    pub const fn ranks(ranks: usize) -> Self {
        Self { ranks, tcp: false }
    }

    /// The command line up to the program. The ranks may outnumber the cores, and run as root.
    pub fn words(self) -> Vec<String> {
        let (ranks, transport) = (self.ranks, if self.tcp { "tcp" } else { "vader" });
        let line = format!(
            "mpirun --timeout {SECONDS} --allow-run-as-root --oversubscribe --bind-to none \
             --mca mpi_yield_when_idle 1 --mca pml ob1 --mca btl self,{transport} \
             --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo \
             -x OPENBLAS_NUM_THREADS=1 -n {ranks}"
        );
        line.split_whitespace().map(String::from).collect()
    }

    pub fn command(self, shell: &Shell) -> Cmd<'_> {
        let words = self.words();
        let (program, options) = (&words[0], &words[1..]);
        cmd!(shell, "{program} {options...}").quiet()
    }
}

impl fmt::Display for Launch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let transport = if self.tcp { "TCP" } else { "shared memory" };
        write!(f, "mpirun -n {}, over {transport}", self.ranks)
    }
}
