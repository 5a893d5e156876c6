//! Text as people save it, decoded so that it can be written back byte for byte.

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saved {
    Utf8 {
        byte_order_mark: bool,
    },
    /// Known by its mark, as PowerShell writes it.
    Utf16 {
        big_endian: bool,
    },
    /// Any other text, since this gives every byte a character.
    Latin1 {
        byte_order_mark: bool,
    },
}

pub fn decode(mut bytes: Vec<u8>) -> (String, Saved) {
    if let Some(decoded) = decode_utf16(&bytes) {
        return decoded;
    }
    let byte_order_mark = bytes.starts_with(BYTE_ORDER_MARK);
    if byte_order_mark {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    match String::from_utf8(bytes) {
        Ok(text) => (text, Saved::Utf8 { byte_order_mark }),
        Err(error) => (latin1(error.as_bytes()), Saved::Latin1 { byte_order_mark }),
    }
}

fn decode_utf16(bytes: &[u8]) -> Option<(String, Saved)> {
    let ([mark @ ([0xff, 0xfe] | [0xfe, 0xff]), pairs @ ..], []) = bytes.as_chunks() else { return None };
    let big_endian = mark[0] == 0xfe;
    let units = pairs.iter().copied().map(if big_endian { u16::from_be_bytes } else { u16::from_le_bytes });
    Some((char::decode_utf16(units).collect::<Result<_, _>>().ok()?, Saved::Utf16 { big_endian }))
}

/// A character for each byte.
pub fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

/// `None` if the text has a character that the encoding lacks.
pub fn encode(text: &str, saved: Saved) -> Option<Vec<u8>> {
    let marked = |is_marked, body: &[u8]| [if is_marked { BYTE_ORDER_MARK } else { &[] }, body].concat();
    Some(match saved {
        Saved::Utf8 { byte_order_mark } => marked(byte_order_mark, text.as_bytes()),
        Saved::Utf16 { big_endian } => {
            let units = std::iter::once(0xfeff).chain(text.encode_utf16());
            units.flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect()
        }
        Saved::Latin1 { byte_order_mark } => {
            let body: Vec<u8> = text.chars().map(u8::try_from).collect::<Result<_, _>>().ok()?;
            marked(byte_order_mark, &body)
        }
    })
}

#[test]
fn every_file_survives_a_round_trip() {
    let files: [(&[u8], &str); 7] = [
        (b"x\r\n", "x\r\n"),
        (b"\xef\xbb\xbf! \xc3\xa9\n", "! é\n"),
        (b"! \xe9\x85\xff", "! é\u{85}ÿ"),
        (b"\xef\xbb\xbf\xe9", "é"),
        (b"\xff\xfex\0\xe9\0", "xé"),
        (b"\xfe\xff\0x\xd8\x3d\xde\x00", "x😀"),
        (b"\xff\xfex", "ÿþx"),
    ];
    for (bytes, expected) in files {
        let (text, saved) = decode(bytes.into());
        assert_eq!((text.as_str(), &encode(&text, saved).unwrap()[..]), (expected, bytes));
    }
}
