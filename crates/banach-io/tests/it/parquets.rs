//! Parquet files, written here by the library.

use crate::*;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::*;
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue};
use parquet::file::writer::*;
use parquet::schema::parser::parse_message_type;
use std::sync::Arc;

type Group<'a> = SerializedRowGroupWriter<'a, Vec<u8>>;

fn file(fields: &str, groups: usize, write: impl Fn(&mut Group<'_>)) -> Vec<u8> {
    noted_file(fields, None, groups, write)
}

fn noted_file(
    fields: &str,
    arrow: Option<&str>,
    groups: usize,
    write: impl Fn(&mut Group<'_>),
) -> Vec<u8> {
    let schema = parse_message_type(&format!("message rows {{ {fields} }}")).unwrap();
    let mut writer =
        SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::default()).unwrap();
    writer.append_key_value_metadata(KeyValue::new(
        "ARROW:schema".into(),
        arrow.map(String::from),
    ));
    for _ in 0..groups {
        let mut group = writer.next_row_group().unwrap();
        write(&mut group);
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

fn column<T: DataType>(group: &mut Group<'_>, values: &[T::T], present: Option<&[i16]>) {
    let mut writer = group.next_column().unwrap().unwrap();
    writer
        .typed::<T>()
        .write_batch(values, present, None)
        .unwrap();
    writer.close().unwrap();
}

pub fn typed(groups: usize) -> Vec<u8> {
    let fields = "optional double load; required int64 price (DECIMAL(9,2)); required int64 at (TIMESTAMP(MILLIS,true)); \
        required binary zip (STRING); required boolean new; required int64 __index_level_0__; required binary state (STRING);";
    file(fields, groups, |group| {
        column::<DoubleType>(group, &[0.5, 2.0], Some(&[1, 0, 1]));
        column::<Int64Type>(group, &[125, -50, 0], None);
        column::<Int64Type>(group, &[0, 108_000_000, -21_600_000], None);
        column::<ByteArrayType>(group, &["1.10", "1.1", "NA"].map(ByteArray::from), None);
        column::<BoolType>(group, &[true, false, true], None);
        column::<Int64Type>(group, &[9_007_199_254_740_993, 1, 2], None);
        column::<ByteArrayType>(group, &["ok", "worn", "ok"].map(ByteArray::from), None);
    })
}

#[test]
fn its_own_types_are_used_and_agree_with_text() {
    let dataset = read(typed(2)).unwrap();
    assert_eq!(
        dataset.table().names(),
        ["load", "price", "at", "zip", "new"]
    );
    assert_eq!(
        format!("{:?}", &numbers(&dataset)[9..]),
        "[0.5, 1.25, 0.0, NaN, -0.5, 1.25, 2.0, 0.0, -0.25]"
    );
    assert_eq!(
        dataset.table().text(3).unwrap().levels(),
        ["1.10", "1.1", "NA"]
    );
    let filling = Estimator::new(given_settings()).missing(banach_models::Missing::Mean);
    let model = fit_with(filling, dataset).unwrap();
    let text = "new,zip,at,price,load\nyes,1.10,1970-01-01,1.25,0.5\nno,1.1,1970-01-02 06:00,-0.5,\nyes,NA,1969-12-31 18:00,0,2\n";
    assert_eq!(
        scores(&model, typed(1)).unwrap(),
        scores(&model, text).unwrap()
    );

    let (options, warnings) = (ReadOptions::default().keep("6"), &mut Warnings::default());
    let mut parts = open(typed(2), &options)
        .unwrap()
        .stream_for(model.schema(), warnings)
        .unwrap();
    let part = parts.next_part(warnings).unwrap().unwrap();
    assert_eq!(part.table.len(), 3, "one group of rows at a time");
    assert!(
        matches!(part.kept[0].values(), Values::Text(ids) if ids.get(0) == Some("9007199254740993"))
    );
    assert_names(
        scores(&fit("at,y\n1,a\n2,b\n"), typed(1)),
        &["row 1", "`at`"],
    );
    assert_names(read(&typed(1)[..300]), &["Parquet", "cut short"]);
}

#[test]
fn rows_past_the_memory_limit_give_the_same_model() {
    let fields = "optional double load; required binary kind (STRING); required double y;";
    let loads = Vec::from_iter((0..3000).map(|row| f64::from(row * 37 % 3001)));
    let kinds = Vec::from_iter((0..4000).map(|row| ByteArray::from(["a", "b", "NA"][row % 3])));
    let present = Vec::from_iter((0..4000).map(|row| i16::from(row % 4 > 0)));
    let rows = file(fields, 6, |group| {
        column::<DoubleType>(group, &loads, Some(&present));
        column::<ByteArrayType>(group, &kinds, None);
        column::<DoubleType>(
            group,
            &Vec::from_iter((0..4000).map(|row| f64::from(row % 12) / 7.0)),
            None,
        );
    });
    let [streamed, whole] = [1 << 20, 1 << 30].map(|memory| {
        let mut settings = banach_models::train::Settings::default();
        (settings.terms, settings.memory) = (Some(1), memory);
        let file = open(rows.clone(), &ReadOptions::default()).unwrap();
        let ready = file
            .prepare(&Estimator::new(settings), &mut Warnings::default())
            .unwrap();
        assert_eq!(
            matches!(ready, banach_io::Ready::Streamed(_)),
            memory == 1 << 20
        );
        scores(&ready.fit(&()).unwrap().model, rows.clone()).unwrap()
    });
    assert_eq!(streamed.len(), 24_000);
    assert!(
        streamed
            .iter()
            .zip(&whole)
            .all(|(a, b)| (a - b).abs() < 1e-5)
    );
}

/// A column of three numbers in one page that `codec` made.
fn packed(codec: Compression, page: &[u8]) -> Vec<u8> {
    let fields = "required double x; required int32 y;";
    let schema = Arc::new(parse_message_type(&format!("message rows {{ {fields} }}")).unwrap());
    let described = parquet::schema::types::SchemaDescriptor::new(schema).column(0);
    let page = Page::DataPage {
        buf: page.to_vec().into(),
        num_values: 3,
        encoding: Encoding::PLAIN,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    let mut sink = TrackedWrite::new(Vec::new());
    SerializedPageWriter::new(&mut sink)
        .write_page(CompressedPage::new(page, 24))
        .unwrap();
    let chunk = bytes::Bytes::from(sink.into_inner().unwrap());
    file(fields, 1, |group| {
        let metadata = ColumnChunkMetaData::builder(described.clone())
            .set_compression(codec)
            .set_num_values(3);
        let closed = ColumnCloseResult {
            bytes_written: chunk.len() as u64,
            rows_written: 3,
            metadata: metadata
                .set_total_compressed_size(chunk.len() as i64)
                .build()
                .unwrap(),
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        group.append_column(&chunk, closed).unwrap();
        column::<Int32Type>(group, &[0, 1, 0], None);
    })
}

#[test]
fn pages_are_decompressed_within_a_limit() {
    let plain = [1.5_f64, 0.0, -2.0].map(f64::to_le_bytes).concat();
    // Brotli's stored block: a length less one from the fifth bit on, a flag, and an empty last block.
    let brotli = [&[0x70, 0x01, 0x10][..], &plain, &[3]].concat();
    let block = lz4_flex::block::compress;
    let framed = |part| [&[0, 0, 0, block(part).len() as u8][..], &block(part)].concat();
    let hadoop = [
        vec![0, 0, 0, 16],
        framed(&plain[..9]),
        framed(&plain[9..16]),
        vec![0, 0, 0, 8],
        framed(&plain[16..]),
    ];
    for (codec, page) in [
        (Compression::LZ4, hadoop.concat()),
        (Compression::LZ4, block(&plain)),
        (
            Compression::SNAPPY,
            snap::raw::Encoder::new().compress_vec(&plain).unwrap(),
        ),
        (
            Compression::GZIP(Default::default()),
            compressed::gzip(&plain),
        ),
        (
            Compression::ZSTD(Default::default()),
            compressed::zstd(&plain),
        ),
        (Compression::LZ4_RAW, lz4_flex::block::compress(&plain)),
        (Compression::BROTLI(Default::default()), brotli),
    ] {
        assert_eq!(
            numbers(&read(packed(codec, &page)).unwrap()),
            [1.5, 0.0, -2.0],
            "{codec}"
        );
    }
    let two_gigabytes = [0x80, 0x80, 0x80, 0x80, 0x08];
    assert_names(
        read(packed(Compression::SNAPPY, &two_gigabytes)),
        &["256 MiB"],
    );
}

#[test]
fn durations_count_days_and_codes_are_categories() {
    // These columns as pyarrow describes them: milliseconds, a count, nanoseconds and a dictionary.
    let arrow = "/////2ABAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAEAAAAsP///wQAAAADAAAADAEAAGgAAAAUAAAAEAAYAAgA\
        BgAHAAwAEAAUABAAAAAAAAECFAAAADgAAAAgAAAABAAAAAAAAAAEAAAAY29kZQAAAAAIAAgAAAAEAAgAAAAEAAAA\
        bP///wAAAAEIAAAAeP///wAAAAFAAAAAcP///wAAAQ0YAAAAHAAAAAQAAAACAAAARAAAABAAAAADAAAAam9iAGT/\
        //+c////AAABEhAAAAAcAAAABAAAAAAAAAADAAAAcnVuAAAABgAIAAYABgAAAAAAAwDM////AAABAhAAAAAcAAAA\
        BAAAAAAAAAABAAAAbgAAAAgADAAIAAcACAAAAAAAAAFAAAAAEAAUAAgABgAHAAwAAAAQABAAAAAAAAESEAAAABwA\
        AAAEAAAAAAAAAAQAAAB3YWl0AAAAAAQABAAEAAAA";
    let fields = "required int64 wait; required group job { required int64 n; required int64 run; } \
        required int64 code; required fixed_len_byte_array(12) span (INTERVAL); required int32 y;";
    let spans = [[0_u32, 2, 21_600_000], [16, 0, 0]]
        .map(|parts| parts.map(u32::to_le_bytes).concat().into());
    let rows = |arrow| {
        noted_file(fields, Some(arrow), 1, |group| {
            column::<Int64Type>(group, &[108_000_000, -43_200_000], None);
            column::<Int64Type>(group, &[7, 8], None);
            column::<Int64Type>(group, &[86_400_000_000_000, 0], None);
            column::<Int64Type>(group, &[10, 20], None);
            column::<FixedLenByteArrayType>(group, &spans, None);
            column::<Int32Type>(group, &[0, 1], None);
        })
    };
    let dataset = read(rows(arrow)).unwrap();
    assert_close(
        &numbers(&dataset),
        &[1.25, 7.0, 1.0, 2.25, -0.5, 8.0, 0.0, 486.99],
        1e-12,
    );
    assert_eq!(dataset.table().text(3).unwrap().levels(), ["10", "20"]);
    for cut in (0..arrow.len()).step_by(7) {
        assert_eq!(numbers(&read(rows(&arrow[..cut])).unwrap())[1], 7.0);
    }
}

#[test]
fn long_decimals_keep_their_value_and_infinite_dates_are_gaps() {
    let fields = "required binary a (DECIMAL(38,18)); required binary b (DECIMAL(76,38)); \
        required int32 day (DATE); required int64 at (TIMESTAMP(MICROS,false)); required int32 y;";
    let digits = |digits: i128, zeros| {
        ByteArray::from([&digits.to_be_bytes()[..], &vec![0; zeros]].concat())
    };
    let rows = file(fields, 1, |group| {
        column::<ByteArrayType>(
            group,
            &[-100_025, 150].map(|cents| digits(cents * 10_i128.pow(16), 0)),
            None,
        );
        column::<ByteArrayType>(
            group,
            &[-1000, 3].map(|whole| digits(whole * 5_i128.pow(38) * 64, 4)),
            None,
        );
        column::<Int32Type>(group, &[i32::MAX, 1], None);
        column::<Int64Type>(group, &[0, -i64::MAX], None);
        column::<Int32Type>(group, &[0, 1], None);
    });
    let found = numbers(&read(rows).unwrap());
    assert_eq!([found[0], found[4]], [-1000.25, 1.5]);
    assert_close(&[found[1], found[5]], &[-1000.0, 3.0], 1e-11);
    assert_eq!(
        format!("{:?}", [&found[2..4], &found[6..]]),
        "[[NaN, 0.0], [1.0, NaN]]"
    );
}

#[test]
fn strings_with_slips_and_a_summary_give_the_model_of_text() {
    let row = |at: usize| {
        let flow = if at == 3 {
            "-".into()
        } else {
            format!("{}.5", at * 7 % 31)
        };
        let (kind, state) = (["axial", "Axial", "screw"], ["no", "yes", "no", "NO"]);
        [kind[at % 3].into(), flow, state[at % 4].into()]
    };
    let mut rows = Vec::from_iter((0..30).map(row));
    rows.push(["Average", "15.5", "no"].map(String::from));
    let fields = ["kind", "flow", "state"].map(|name| format!("required binary {name} (STRING);"));
    let parquet = file(&fields.concat(), 1, |group| {
        for at in 0..3 {
            let cells = rows.iter().map(|row| ByteArray::from(&*row[at]));
            column::<ByteArrayType>(group, &Vec::from_iter(cells), None);
        }
    });
    let lines = Vec::from_iter(rows[..30].iter().map(|row| row.join(",")));
    let text = format!("kind,flow,state\n{}\n", lines.join("\n"));
    let [ours, theirs] = [parquet, text.clone().into()].map(|bytes| {
        let filling = Estimator::new(given_settings()).missing(banach_models::Missing::Mean);
        fit_with(filling, read(bytes).unwrap()).unwrap()
    });
    assert_eq!(ours.classes().unwrap().names(), ["no", "yes"]);
    assert_eq!(
        scores(&ours, &*text).unwrap(),
        scores(&theirs, &*text).unwrap()
    );
}
