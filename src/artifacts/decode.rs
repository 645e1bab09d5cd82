//! Content that is carried as base64, gzip or a `data:` URL.
//!
//! Spans in the result point at the blob and give the inner line. A blob with a hole gives a hole.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use flate2::read::MultiGzDecoder;

use crate::syntax::{Encoding, FileKind, HOLE, Nesting, SourceFile, SyntaxError, Text};

pub const MAX_DECODED_BYTES: usize = 1 << 20;

const GZIP_MAGIC: [u8; 2] = [0x1F, 0x8B];

/// How what may hold settings starts in base64: gzip, `MIME-`, `Content-`, `#!/`, `#cloud-`,
/// `apiVersion`, `kind: `, `---`, `[Unit]`, `[Service]`, `KUBELET`, `kubelet-`, `{"ignition`,
/// `[settings` and `<powershell`.
pub const BLOB_STARTS: [&str; 15] = [
    "H4sI",
    "TUlNRS",
    "Q29udGVudC",
    "IyEv",
    "I2Nsb3VkL",
    "YXBpVmVyc2lvb",
    "a2luZDog",
    "LS0tCm",
    "W1VuaXRd",
    "W1NlcnZpY2V",
    "S1VCRUxFV",
    "a3ViZWxldC",
    "eyJpZ25pdGlvb",
    "W3NldHRpbmdz",
    "PHBvd2Vyc2hlbG",
];

pub fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Whether a string that declares no encoding is evidently base64 of something worth opening.
pub fn is_blob(text: &str) -> bool {
    BLOB_STARTS.iter().any(|start| text.starts_with(start))
        && text.bytes().all(|byte| is_base64(byte) || matches!(byte, b'\r' | b'\n'))
}

/// By the name that cloud-init or Cluster API gives the encoding, such as `b64` or `gzip+base64`.
pub fn content(blob: &Text, encoding: &str) -> Result<Text, SyntaxError> {
    let names = |name| encoding.to_ascii_lowercase().contains(name);
    if names("64") {
        return base64(blob);
    }
    let span = blob.span();
    if names("gz") && matches!(span.nesting, Nesting::Encoded(_)) {
        // Only `!!binary` can put raw gzip into YAML, and its bytes are lost once they are text.
        let written = Text::verbatim(span);
        return base64(
            &written.part(written.trim_start_matches(['|', '>', '-']).trim_matches(['"', '\''])),
        );
    }
    // cloud-init takes an encoding that it does not know for plain text.
    Ok(if names("gz") || encoding.contains(HOLE) { Text::hole(&span) } else { blob.clone() })
}

/// Base64, with or without gzip inside.
pub fn base64(blob: &Text) -> Result<Text, SyntaxError> {
    if let Some(plain) = blob.plain() {
        return Ok(plain);
    }
    if blob.has_hole() {
        return Ok(Text::hole(&blob.span()));
    }
    unpack(&from_base64(blob.as_bytes(), blob)?, blob)
}

/// The content of a `data:` URL. Any other URL gives a hole, since nothing is ever fetched.
pub fn url(url: &Text) -> Result<Text, SyntaxError> {
    let data = url.trim().strip_prefix("data:").and_then(|data| data.split_once(','));
    let Some((media_type, data)) = data.filter(|_| !url.has_hole()) else {
        return Ok(Text::hole(&url.span()));
    };
    if let Some(plain) = url.part(data).plain() {
        return Ok(plain);
    }
    let bytes: Vec<u8> = percent_encoding::percent_decode_str(data).collect();
    unpack(&if media_type.ends_with(";base64") { from_base64(&bytes, url)? } else { bytes }, url)
}

fn from_base64(encoded: &[u8], blob: &Text) -> Result<Vec<u8>, SyntaxError> {
    let digits: Vec<u8> = encoded
        .iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=')
        .collect();
    STANDARD_NO_PAD.decode(digits).map_err(|_| broken(blob, "base64"))
}

fn unpack(bytes: &[u8], blob: &Text) -> Result<Text, SyntaxError> {
    let mut inflated = Vec::new();
    let mut bytes = bytes;
    if bytes.starts_with(&GZIP_MAGIC) {
        let mut reader = MultiGzDecoder::new(bytes).take(MAX_DECODED_BYTES as u64 + 1);
        reader.read_to_end(&mut inflated).map_err(|_| broken(blob, "gzip"))?;
        bytes = &inflated;
    }
    let is_binary =
        |bytes: &[u8]| bytes.contains(&0) && encoding_rs::Encoding::for_bom(bytes).is_none();
    if bytes.len() > MAX_DECODED_BYTES && is_binary(bytes) {
        return Ok(Text::hole(&blob.span()));
    } else if bytes.len() > MAX_DECODED_BYTES {
        let message = format!(
            "this content is over {} MiB once decoded, too large to check",
            MAX_DECODED_BYTES >> 20
        );
        return Err(SyntaxError::past_limit(blob.span(), message));
    }
    let file = SourceFile::decode("", FileKind::Given, bytes);
    let is_binary = matches!(file.encoding, Encoding::Invalid) && bytes.contains(&0);
    Ok(if is_binary { Text::hole(&blob.span()) } else { Text::decoded(&file.text, &blob.span()) })
}

fn broken(blob: &Text, encoding: &str) -> SyntaxError {
    SyntaxError::new(
        blob.span(),
        format!("this content is not valid {encoding}, so it cannot be written to the node"),
    )
    .help("encode it again, or correct the encoding that is declared for it")
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use base64::engine::general_purpose::STANDARD;
    use flate2::Compression;
    use flate2::write::GzEncoder;

    use super::*;
    use crate::syntax::document;

    fn gzip_base64(content: &[u8]) -> String {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(content).unwrap();
        STANDARD.encode(encoder.finish().unwrap())
    }

    #[test]
    fn every_encoding_gives_the_content() {
        let packed = gzip_base64(b"a: 1");
        let binary =
            document::first(&Text::sample(&format!("!!binary |\n  {packed}\n"))).unwrap().value;
        for decoded in [
            content(&Text::sample("a: 1"), ""),
            content(&Text::sample("YTog\nMQ=="), "b64"),
            content(&Text::sample(&packed), "gzip+base64"),
            content(binary.as_text().unwrap(), "gzip"),
            url(&Text::sample("data:,a%3A%201")),
            url(&Text::sample(&format!("data:text/plain;charset=utf-8;base64,{packed}"))),
        ] {
            assert_eq!(decoded.unwrap(), "a: 1");
        }
    }

    #[test]
    fn what_cannot_be_seen_is_a_hole() {
        assert!(url(&Text::sample("https://example.org/a,b")).unwrap().has_hole());
        assert!(base64(&Text::hole(&Text::sample("${x}").span())).unwrap().has_hole());
    }

    #[test]
    fn broken_and_oversized_content_are_told_apart() {
        assert!(!base64(&Text::sample("a: 1")).unwrap_err().past_limit);
        let bomb = gzip_base64(&vec![b' '; MAX_DECODED_BYTES + 1]);
        assert!(base64(&Text::sample(&bomb)).unwrap_err().past_limit);
    }
}
