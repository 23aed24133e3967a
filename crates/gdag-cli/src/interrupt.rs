//! Ctrl-C and its like: cancel the work, leave no partial file, and exit.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, PoisonError, RwLock, RwLockReadGuard};
use std::time::Duration;

use anyhow::{Context, Result};
use gdag::Cancellation;

/// Ctrl-C, a scheduler's request to stop, and a terminal that has closed.
const SIGNALS: &[i32] = &[
    libc::SIGINT,
    libc::SIGTERM,
    #[cfg(unix)]
    libc::SIGHUP,
];

const POLLING_INTERVAL: Duration = Duration::from_millis(20);

/// How long the work has to notice. Some of it cannot: a blocked read, or a search for an order.
const GRACE: Duration = Duration::from_millis(500);

static EXIT: RwLock<()> = RwLock::new(());

/// The signal that has come, or 0.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Makes each signal cancel `cancellation`, and end the process if that alone does not. One that
/// the parent ignores, as `nohup` and a script's background jobs do, stays ignored.
pub fn cancel_on_signals(cancellation: &Cancellation) -> Result<()> {
    for &signal in SIGNALS {
        // SAFETY: ignoring a signal installs no code. It is the portable way to ask what was set.
        if unsafe { libc::signal(signal, libc::SIG_IGN) } != libc::SIG_IGN {
            signal_hook::flag::register_usize(signal, RECEIVED.clone(), signal as usize)?;
        }
    }
    let cancellation = cancellation.clone();
    let listen = move || {
        while RECEIVED.load(Relaxed) == 0 {
            std::thread::sleep(POLLING_INTERVAL);
        }
        cancellation.cancel();
        std::thread::sleep(GRACE);
        exit()
    };
    let listener = std::thread::Builder::new().spawn(listen).map(drop);
    listener.context("cannot start the thread that listens for Ctrl-C; allow more memory")
}

/// Delays [`exit`] while the guard lives, so that its holder can remove a temporary file.
pub fn delay_exit() -> RwLockReadGuard<'static, ()> {
    EXIT.read().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the process as interrupted, with the shell's code for its signal.
pub fn exit() -> ! {
    let _only_exit = EXIT.write();
    crate::progress::say(format_args!("interrupted"));
    std::process::exit(128 + RECEIVED.load(Relaxed) as i32)
}
