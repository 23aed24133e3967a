//! A file that one run holds, and replaces whole.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

/// The lock belongs to the open file, so the system frees it however the process ends.
pub(super) struct LockedFile {
    /// With links followed, so that they outlive a replacement.
    path: PathBuf,
    file: File,
    /// Whether this run made the file, and has put nothing in it.
    is_placeholder: bool,
}

impl LockedFile {
    /// Opens or creates the file. `None` if another run holds it.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        let open = |is_new| {
            File::options()
                .read(true)
                .write(true)
                .create_new(is_new)
                .open(path)
        };
        let (file, is_placeholder) = match open(true) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => (open(false)?, false),
            created => (created?, true),
        };
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        // A holder may have replaced the file, and so freed this one, since it was opened.
        if !lock(&file) || Handle::from_file(file.try_clone()?)? != Handle::from_path(path)? {
            return Ok(None);
        }
        let path = fs::canonicalize(path)?;
        Ok(Some(Self {
            path,
            file,
            is_placeholder,
        }))
    }

    /// The contents, but no more than the start of a file of another kind, which may be huge.
    pub fn read(&mut self, magic: &[u8]) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&self.file)
            .take(magic.len() as u64)
            .read_to_end(&mut bytes)?;
        if bytes == magic {
            self.file.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    /// A run killed here leaves the last contents whole. The new ones wait under a name that no
    /// file had, and are locked before they take the path.
    pub fn replace(&mut self, bytes: &[u8]) -> io::Result<()> {
        let folder = self.path.parent().expect("a file's full path has a parent");
        let temporary = tempfile::Builder::new()
            .prefix(".checkpoint")
            .tempfile_in(folder)?;
        let (mut file, mut name) = temporary.into_parts();
        file.set_permissions(self.file.metadata()?.permissions())?;
        file.write_all(bytes)?;
        file.sync_all()?;
        lock(&file);
        fs::rename(&name, &self.path)?;
        name.disable_cleanup(true);
        (self.file, self.is_placeholder) = (file, false);
        Ok(())
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        if self.is_placeholder {
            _ = fs::remove_file(&self.path);
        }
        // Closing is not enough while a child process shares the descriptor.
        _ = self.file.unlock();
    }
}

/// False if another holds the lock. Some clusters' file systems have no locks, yet need checkpoints.
fn lock(file: &File) -> bool {
    !matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}
