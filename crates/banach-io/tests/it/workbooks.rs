//! Excel's workbooks, built here from their XML or their records.

use crate::*;
use std::io::{Cursor, Write};

/// Cells of text, of `#days` since 1900, or of numbers.
fn sheet_of(text: &str) -> String {
    let row = |(row, line): (usize, &str)| {
        let cell = |(column, cell): (usize, &str)| {
            let place = format!("{}{}", char::from(b'A' + column as u8), row + 1);
            match (cell.strip_prefix('#'), cell.parse::<f64>()) {
                _ if cell.is_empty() => String::new(),
                (Some(days), _) => format!(r#"<c r="{place}" s="1"><v>{days}</v></c>"#),
                (_, Ok(_)) => format!(r#"<c r="{place}"><v>{cell}</v></c>"#),
                _ => format!(
                    r#"<c r="{place}" t="inlineStr"><is><t>{}</t></is></c>"#,
                    cell.replace('_', ",")
                ),
            }
        };
        format!(
            "<row>{}</row>",
            line.split(',').enumerate().map(cell).collect::<String>()
        )
    };
    text.lines().enumerate().map(row).collect()
}

fn book_of(sheets: &[(&str, String)], method: zip::CompressionMethod) -> Vec<u8> {
    const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: usize, kind: &str, target: &str| {
        format!(r#"<Relationship Id="s{id}" Type="{KINDS}/{kind}" Target="{target}"/>"#)
    };
    let (mut list, mut links, mut parts) = (String::new(), String::new(), Vec::new());
    for (at, (name, rows)) in sheets.iter().enumerate() {
        list += &format!(r#"<sheet name="{name}" sheetId="{at}" r:id="s{at}"/>"#);
        links += &link(at, "worksheet", &format!("worksheets/{at}.xml"));
        parts.push((
            format!("xl/worksheets/{at}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        ));
    }
    let styles =
        r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#;
    parts.extend([
        (
            "_rels/.rels".into(),
            format!(
                "<Relationships>{}</Relationships>",
                link(0, "officeDocument", "xl/workbook.xml")
            ),
        ),
        (
            "xl/workbook.xml".into(),
            format!(r#"<workbook xmlns:r="{KINDS}"><sheets>{list}</sheets></workbook>"#),
        ),
        (
            "xl/_rels/workbook.xml.rels".into(),
            format!("<Relationships>{links}</Relationships>"),
        ),
        ("xl/styles.xml".into(), styles.into()),
    ]);
    archive_of(parts, method)
}

fn archive_of(parts: Vec<(String, impl AsRef<[u8]>)>, method: zip::CompressionMethod) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in parts {
        archive
            .start_file(
                name,
                zip::write::SimpleFileOptions::default().compression_method(method),
            )
            .unwrap();
        archive.write_all(bytes.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn book(sheets: &[(&str, &str)]) -> Vec<u8> {
    let sheets: Vec<_> = sheets
        .iter()
        .map(|&(name, text)| (name, sheet_of(text)))
        .collect();
    book_of(&sheets, zip::CompressionMethod::Stored)
}

#[test]
fn a_sheet_is_read_as_its_text_would_be() {
    let framed = format!("Survey\n\n,{}Total,10.75,11.75\n", CSV.replace('\n', "\n,"))
        .replace(",Total,10.75,11.75", ",Total,11.75");
    let model = fit(CSV);
    for file in [
        book(&[("Data", CSV)]),
        book(&[("Notes", "About\nMade,2024"), ("Data", &framed)]),
        book(&[("Data", &CSV.replace("2.25", "2_25"))]),
    ] {
        assert_eq!(numbers(&read(file.clone()).unwrap()), NUMBERS);
        assert_eq!(scores(&model, file).unwrap(), scores(&model, CSV).unwrap());
    }
    let two = book(&[
        ("Data", CSV),
        ("Log", "at,x,y\n#45322.75,2.604,a\n#45323,706,b\n"),
    ]);
    let dataset = read_with(two.clone(), &ReadOptions::default().sheet("log")).unwrap();
    assert_eq!(numbers(&dataset), [19_753.75, 2.604, 19_754.0, 706.0]);
    assert_names(
        read_with(two, &ReadOptions::default().sheet("x")),
        &["`x`", "Data, Log"],
    );
    assert_names(
        read(book(&[("Data", &CSV.replace("2.25", "high"))])),
        &["line 4", "`high`"],
    );
}

#[test]
fn damaged_and_oversized_workbooks_are_refused() {
    assert_names(
        read(&book(&[("Data", CSV)])[..900]),
        &["workbook", "cut short"],
    );
    let spaces = [("Data", " ".repeat(70 << 20))];
    assert_names(
        read(book_of(&spaces, zip::CompressionMethod::DEFLATE)),
        &["100 times"],
    );
    let far: String = (1..40_000)
        .map(|row| format!(r#"<row><c r="A{row}"><v>1</v></c></row>"#))
        .collect();
    let far = [("Data", far + r#"<row><c r="XFD50000"><v>1</v></c></row>"#)];
    assert_names(
        read(book_of(&far, zip::CompressionMethod::Stored)),
        &["512 MiB"],
    );
}

#[test]
fn serial_dates_are_read_as_a_spreadsheet_shows_them() {
    let sheet = |text: &str| book(&[("Log", text)]);
    let dates =
        sheet("day,start,y\n#-1,#0.5,a\n#59,#1.25,b\n#61,#0,a\n#45322.99999999999,#0.75,b\n");
    let days = [
        -25_570.0, 0.5, -25_509.0, 0.25, -25_508.0, 0.0, 19_754.0, 0.75,
    ];
    assert_eq!(numbers(&read(dates).unwrap()), days);

    let text = "day,y\n2024-01-31,a\n2024-02-01 18:00,b\n";
    let (model, bare) = (fit(text), "day,y\n45322,a\n45323.75,b\n");
    assert_eq!(
        scores(&model, sheet(bare)).unwrap(),
        scores(&model, text).unwrap()
    );
    assert_names(scores(&model, bare), &["line 2", "serial date"]);
    assert_names(
        scores(&model, sheet("day,y\n2024,a\n2025,b\n")),
        &["line 2", "not a date"],
    );
}

#[test]
fn a_binary_workbook_is_read_in_the_date_system_of_1904() {
    let record = |kind: u16, parts: &[&[u8]]| {
        let (kind, body) = ([kind as u8 | 0x80, (kind >> 7) as u8], parts.concat());
        [&kind[..], &[body.len() as u8], &body].concat()
    };
    let wide = |text: &str| {
        let letters = text.bytes().flat_map(|letter| [letter, 0]);
        Vec::from_iter([text.len() as u8, 0, 0, 0].into_iter().chain(letters))
    };
    let mut sheet = [record(0x94, &[&[0; 16]]), record(0x91, &[])].concat();
    for (line, row) in ["day,x,y", "#43860.75,1.5,a", "#43861,-2,b"]
        .iter()
        .zip(0..)
    {
        sheet.extend(record(0, &[&[row, 0, 0, 0]]));
        for (cell, column) in line.split(',').zip(0..) {
            let place = [column, 0, 0, 0, cell.starts_with('#').into(), 0, 0, 0];
            sheet.extend(match cell.trim_start_matches('#').parse::<f64>() {
                Ok(number) => record(5, &[&place, &number.to_le_bytes()]),
                Err(_) => record(6, &[&place, &wide(cell)]),
            });
        }
    }
    sheet.extend(record(0x92, &[]));
    let list = [
        record(0x99, &[&[1, 0, 0, 0]]),
        record(0x9c, &[&[0; 8], &wide("s"), &wide("Log")]),
        record(0x90, &[]),
        record(0x84, &[]),
    ];
    let styles = [
        record(0x269, &[&[2, 0, 0, 0]]),
        record(0x2f, &[&[0; 4]]),
        record(0x2f, &[&[0, 0, 22, 0]]),
    ];
    let links =
        r#"<Relationships><Relationship Id="s" Target="worksheets/1.bin"/></Relationships>"#;
    let parts = vec![
        ("xl/workbook.bin".into(), list.concat()),
        ("xl/_rels/workbook.bin.rels".into(), links.into()),
        ("xl/styles.bin".into(), styles.concat()),
        ("xl/worksheets/1.bin".into(), sheet),
    ];
    let dataset = read(archive_of(parts, zip::CompressionMethod::Stored)).unwrap();
    assert_eq!(
        (numbers(&dataset), labels(&dataset)),
        (vec![19_753.75, 1.5, 19_754.0, -2.0], "a b".into())
    );
}
