//! What pandas and Arrow note in a file's metadata, because Parquet's own types cannot say it.

use super::column::Meaning;
use parquet::basic::Type;
use parquet::file::metadata::FileMetaData;

fn note<'a>(metadata: &'a FileMetaData, key: &str) -> Option<&'a str> {
    let mut notes = metadata.key_value_metadata()?.iter();
    notes.find(|note| note.key == key)?.value.as_deref()
}

/// The columns of a frame's index, which pandas stores after the others.
pub(super) fn pandas_index(metadata: &FileMetaData, names: &[String]) -> Vec<usize> {
    let note: serde_json::Value = note(metadata, "pandas")
        .and_then(|note| serde_json::from_str(note).ok())
        .unwrap_or_default();
    let index = note["index_columns"].as_array().into_iter().flatten();
    index
        .filter_map(|name| names.iter().position(|known| name == known))
        .collect()
}

/// Each column's meaning. Durations, and categories that are whole numbers, are stored as bare
/// integers, and only Arrow's schema tells them apart.
pub(super) fn meanings(metadata: &FileMetaData) -> Vec<Meaning> {
    let message = note(metadata, "ARROW:schema")
        .and_then(from_base64)
        .unwrap_or_default();
    // The message's length comes first, and since Arrow 0.15 a mark before that.
    let message = message
        .strip_prefix(&[0xff; 4])
        .unwrap_or(&message)
        .get(4..);
    let fields = message.and_then(|all| Flat(all, 0).follow()?.child(HEADER)?.child(FIELDS));
    let schema = metadata.schema_descr();
    let meaning = |at: usize| {
        let column = schema.column(at);
        let noted = || {
            let mut field = fields?.item(schema.get_column_root_idx(at))?;
            for name in &column.path().parts()[1..] {
                let children = field.child(CHILDREN)?;
                let mut children = (0..MOST_CHILDREN).map_while(|at| children.item(at));
                field = children.find(|child| {
                    child.child(NAME).and_then(Flat::text) == Some(name.as_bytes())
                })?;
            }
            if field.slot(KIND)?.read()? != [DURATION] {
                return field.slot(DICTIONARY).map(|_| Meaning::Code);
            }
            // Seconds, milliseconds by default, microseconds or nanoseconds.
            let [unit] = field
                .child(DETAILS)?
                .slot(0)
                .map_or(Some([1]), Flat::read)?;
            (unit <= 3).then(|| Meaning::Duration(86_400 * 1000_i64.pow(unit.into())))
        };
        match (Meaning::of(&column), column.physical_type()) {
            (Meaning::Plain, Type::INT32 | Type::INT64) => noted().unwrap_or(Meaning::Plain),
            (meaning, _) => meaning,
        }
    };
    (0..schema.num_columns()).map(meaning).collect()
}

// Slots of Arrow's `Message`, `Schema` and `Field`.
const HEADER: usize = 2;
const FIELDS: usize = 1;
const NAME: usize = 0;
const KIND: usize = 2;
const DETAILS: usize = 3;
const DICTIONARY: usize = 4;
const CHILDREN: usize = 5;
/// A `KIND` of field.
const DURATION: u8 = 18;
/// The members of a struct that are searched for a name.
const MOST_CHILDREN: usize = 1000;

/// A place in a FlatBuffer.
#[derive(Clone, Copy)]
struct Flat<'a>(&'a [u8], usize);

impl<'a> Flat<'a> {
    fn read<const N: usize>(self) -> Option<[u8; N]> {
        self.0.get(self.1..)?.first_chunk().copied()
    }

    fn number(self) -> Option<isize> {
        Some(i32::from_le_bytes(self.read()?) as isize)
    }

    fn moved(self, by: isize) -> Option<Self> {
        Some(Self(self.0, self.1.checked_add_signed(by)?))
    }

    fn follow(self) -> Option<Self> {
        self.moved(self.number()?)
    }

    /// A table's slot, unless it has its default. A list of two lengths and each slot's offset says.
    fn slot(self, slot: usize) -> Option<Self> {
        let list = self.moved(self.number()?.checked_neg()?)?;
        let entry = |at: usize| Some(u16::from_le_bytes(list.moved(at as isize)?.read()?));
        let at = 4 + 2 * slot;
        let is_listed = at < entry(0)?.into();
        self.moved(entry(at).filter(|&offset| is_listed && offset > 0)? as isize)
    }

    fn child(self, slot: usize) -> Option<Self> {
        self.slot(slot)?.follow()
    }

    fn item(self, at: usize) -> Option<Self> {
        let at = Some(at as isize).filter(|&at| Some(at) < self.number())?;
        self.moved(4 + 4 * at)?.follow()
    }

    fn text(self) -> Option<&'a [u8]> {
        self.0
            .get(self.moved(4)?.1..)?
            .get(..self.number()?.try_into().ok()?)
    }
}

fn from_base64(text: &str) -> Option<Vec<u8>> {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut bytes = Vec::new();
    for group in text.trim_end_matches('=').as_bytes().chunks(4) {
        let push = |bits: u32, &digit: &u8| Some(bits << 6 | memchr::memchr(digit, DIGITS)? as u32);
        let bits = group.iter().try_fold(0, push)? << (6 * (4 - group.len()));
        bytes.extend(&bits.to_be_bytes()[1..group.len()]);
    }
    Some(bytes)
}
