//! Writing fixed sources back, so that no failure loses any.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::disk::read_bytes;
use super::encoding::{Saved, decode, encode, latin1};

pub struct Rewrite {
    pub path: PathBuf,
    /// The text that the new one was worked out from.
    pub old: Arc<str>,
    pub new: String,
}

impl Rewrite {
    /// A unified diff, with the file under the name given.
    pub fn diff(&self, name: &str) -> String {
        unified_diff(&self.old, &self.new, name)
    }

    /// The same in the file's own bytes, which `patch` compares.
    pub fn patch(&self, name: &str) -> Vec<u8> {
        let saved = read_bytes(&self.path).ok().map(|bytes| decode(bytes).1);
        let saved = saved.filter(|saved| !matches!(saved, Saved::Utf16 { .. }));
        let [old, new] = [&*self.old, &self.new]
            .map(|text| latin1(&saved.and_then(|saved| encode(text, saved)).unwrap_or_else(|| text.into())));
        unified_diff(&old, &new, &latin1(name.as_bytes())).chars().map(|byte| byte as u8).collect()
    }
}

fn unified_diff(old: &str, new: &str, name: &str) -> String {
    // `patch` ends a name at its first blank, unless a tab ends it.
    let name = format!("{name}{}", if name.contains(' ') { "\t" } else { "" });
    similar::TextDiff::from_lines(old, new).unified_diff().header(&name, &name).to_string()
}

/// Replaces each file in one step, keeping its encoding and permissions. Since one fix may span several files, none
/// is replaced until all are ready.
pub fn save_all(rewrites: &[Rewrite]) -> Result<()> {
    let context = |rewrite: &Rewrite| format!("no file was changed, because of {}", rewrite.path.display());
    let staged = rewrites.iter().map(|rewrite| stage(rewrite).with_context(|| context(rewrite)));
    for (temporary, target) in staged.collect::<Result<Vec<_>>>()? {
        temporary.persist(&target).with_context(|| format!("cannot replace {}", target.display()))?;
    }
    Ok(())
}

fn stage(rewrite: &Rewrite) -> Result<(tempfile::TempPath, PathBuf)> {
    // A link stays a link.
    let target = rewrite.path.canonicalize()?;
    let (current, saved) = decode(read_bytes(&target)?);
    ensure!(current == *rewrite.old, "it has changed since it was read");
    let metadata = fs::metadata(&target)?;
    ensure!(!metadata.permissions().readonly(), "it is read-only");
    let bytes = encode(&rewrite.new, saved).context("its encoding lacks a character of the new text")?;

    let mut temporary =
        NamedTempFile::new_in(target.parent().context("it has no folder")?).context("its folder takes no new file")?;
    temporary.write_all(&bytes)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may keep another's ownership, but any member may keep the group.
        let _ = fchown(temporary.as_file(), Some(metadata.uid()), Some(metadata.gid()))
            .or_else(|_| fchown(temporary.as_file(), None, Some(metadata.gid())));
    }
    temporary.as_file().set_permissions(metadata.permissions())?;
    temporary.as_file().sync_all()?;
    Ok((temporary.into_temp_path(), target))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn encoding_permissions_and_links_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("a.f90"), folder.path().join("b.f90"));
        fs::write(&file, b"! \xe9\r\n").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
        symlink(&file, &link).unwrap();
        save_all(&[Rewrite { path: link.clone(), old: "! é\r\n".into(), new: "! é\r\nend\r\n".into() }]).unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"! \xe9\r\nend\r\n");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o750);
        assert!(link.is_symlink());
    }

    #[test]
    fn a_file_that_changed_meanwhile_keeps_all_as_they_are() {
        let folder = tempfile::tempdir().unwrap();
        let rewrites = [("a.f90", "old"), ("b.f90", "edited")].map(|(name, saved)| {
            let path = folder.path().join(name);
            fs::write(&path, saved).unwrap();
            Rewrite { path, old: "old".into(), new: "new".into() }
        });
        assert!(format!("{:#}", save_all(&rewrites).unwrap_err()).ends_with("b.f90: it has changed since it was read"));
        assert_eq!(rewrites.map(|rewrite| fs::read_to_string(rewrite.path).unwrap()), ["old", "edited"]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
