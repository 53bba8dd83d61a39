//! Output files appear whole or not at all.

use crate::error::{Error, Result};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Writes `bytes` beside `path` and renames the result over it, so that a failure or a kill leaves
/// an earlier file untouched. A pipe or device is written directly.
pub fn write_atomically(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    let path = path.as_ref();
    replace(path, bytes).map_err(|source| Error::io(path.display(), source))
}

/// Fails now if [`write_atomically`] would have nowhere to write, so that long work is not lost.
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    stage(path)
        .map(drop)
        .map_err(|source| Error::io(path.display(), source))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Some((mut staged, destination)) = stage(path)? else {
        return fs::write(path, bytes);
    };
    staged.write_all(bytes)?;
    staged.as_file().sync_all()?;
    staged.persist(destination)?;
    Ok(())
}

/// A temporary file and the name that it will take, or nothing for a pipe or device.
fn stage(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let existing = fs::metadata(path).ok();
    let destination = match &existing {
        Some(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(found) if !found.is_file() => return Ok(None),
        // These name a file that the shell holds open, so a rename would cut it off.
        Some(_)
            if ["/dev/stdout", "/dev/stderr", "/dev/fd"]
                .iter()
                .any(|open| path.starts_with(open)) =>
        {
            return Ok(None);
        }
        // Replace what a link points to, not the link.
        Some(_) => fs::canonicalize(path)?,
        None => std::path::absolute(path)?,
    };
    let folder = destination.parent().unwrap_or(Path::new("."));
    let staged = tempfile::Builder::new()
        .prefix(".banach-")
        .make_in(folder, |name| fs::File::create_new(name))?;
    if let Some(found) = existing {
        staged.as_file().set_permissions(found.permissions())?;
    }
    Ok(Some((staged, destination)))
}
