//! An archive is a subchart as `helm dependency build` packs it, in `charts/NAME.tgz`. Its files are
//! read as if that were a folder. They are not the user's to edit, so no finding points into them.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use super::is_chart;
use crate::files::path::{base_name, parent};
use crate::files::{Archive, Files, display_name, uncompressed};
use crate::parallel;
use crate::syntax::{FileKind, SourceFile};

/// Of one archive, with those in it.
const MAX_UNPACKED_BYTES: usize = 32 << 20;
const MAX_DEPTH: usize = 4;

/// Their places.
pub fn archives_in(files: &Files) -> Vec<String> {
    let places = files.all().iter().filter(|place| is_packed(place.as_os_str().as_encoded_bytes()));
    let is_subchart = |place: &String| {
        base_name(parent(place)) == "charts" && is_chart(parent(parent(place)), files)
    };
    places.map(|place| display_name(place)).filter(is_subchart).collect()
}

/// The files of all the project's archives, by their places.
pub(super) fn unpack_all(files: &Files) -> BTreeMap<String, Arc<SourceFile>> {
    let places = archives_in(files);
    let unpacked = parallel::map(&places, |place| {
        let mut unpacker = Unpacker { files: Vec::new(), left: MAX_UNPACKED_BYTES };
        let read = files.bytes(Path::new(place)).and_then(|bytes| unpacker.add(place, &bytes, 0));
        // Git LFS leaves a line of text in its place, and the chart is then unknown.
        match read {
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                files.fail_at(Path::new(place), format!("cannot check this chart: {error}"));
                Vec::new()
            }
            Err(_) => Vec::new(),
            Ok(()) => unpacker.files,
        }
    });
    unpacked.into_iter().flatten().map(|file| (file.place.clone(), file)).collect()
}

fn is_packed(place: &[u8]) -> bool {
    place.ends_with(b".tgz")
}

struct Unpacker {
    files: Vec<Arc<SourceFile>>,
    left: usize,
}

impl Unpacker {
    fn add(&mut self, archive: &str, bytes: &[u8], depth: usize) -> io::Result<()> {
        let mut take = |path: &Path, entry: &mut dyn Read| {
            let mut content = Vec::new();
            entry.take(self.left as u64 + 1).read_to_end(&mut content)?;
            self.left = self.left.checked_sub(content.len()).ok_or_else(|| {
                let limit = MAX_UNPACKED_BYTES >> 20;
                let message = format!("it unpacks to more than the limit of {limit} MiB");
                io::Error::new(io::ErrorKind::FileTooLarge, message)
            })?;
            // One folder is around all of a chart.
            let path = display_name(path);
            let place = format!("{archive}/{}", path.split_once('/').map_or("", |(_, rest)| rest));
            match is_packed(place.as_bytes()) {
                true if depth < MAX_DEPTH => self.add(&place, &content, depth + 1)?,
                true => {}
                false => self.files.push(SourceFile::decode(place, FileKind::Supplied, &content)),
            }
            Ok(false)
        };
        Archive::read(&mut uncompressed(bytes)?.0, &mut take).map(drop)
    }
}
