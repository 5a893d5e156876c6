//! Running the user's fypp.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use fortwarp_source::limits::FILE_BYTES;
use fortwarp_workspace::FyppRequest;

use super::encoding::decode;
use crate::child::{Ending, Running};

/// A template is a program, and may never end.
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// The template's expansion, with line markers. It goes in through stdin, since the editor may not have saved it.
pub fn expand(request: &FyppRequest) -> Result<String> {
    let words = shlex::split(request.command).context("its command has an unclosed quote")?;
    let (program, arguments) = words.split_first().context("its command is empty")?;
    let [mut input, output, errors] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    input.write_all(request.template.as_bytes())?;
    input.rewind()?;

    let mut command = Command::new(program);
    command.args(request.defines.iter().map(|(name, value)| format!("-D{name}={value}"))).args(arguments);
    for folder in request.path.parent().into_iter().chain(request.include_dirs.iter().map(AsRef::as_ref)) {
        command.arg("-I").arg(folder);
    }
    command.args(["--line-numbering", "--no-folding"]).env("PYTHONUTF8", "1").env("PYTHONDONTWRITEBYTECODE", "1");
    command.stdin(input).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let fypp = Running::start(&mut command)
        .with_context(|| format!("cannot start `{program}` (`pip install fypp` installs it)"))?;
    let Ending::Exited(status) = fypp.wait(TIME_LIMIT, || false)? else {
        bail!("it did not finish in {} s", TIME_LIMIT.as_secs());
    };
    ensure!(status.success(), "{}", contents(errors)?.trim().replace("<stdin>:", "line "));
    contents(output)
}

/// Reads no more than the prescanner needs to see that the text passes its limit.
fn contents(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(2 * FILE_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(decode(bytes).0)
}
