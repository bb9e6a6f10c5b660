use crate::formats::tests::*;
use crate::ir::FileOption::*;
use crate::value::{DType, DType::*, Matrix, Threads, Value};
use std::path::Path;

#[track_caller]
fn reads_as(text: &str, dtype: DType, settings: Settings, expected: &str) {
    let outcome = read_stream(text.as_bytes(), dtype, settings);
    let outcome = outcome.map(|matrix| show(&matrix)).map_err(|error| error.to_string());
    assert_eq!(outcome.as_deref(), Ok(expected), "{:?}", &text[..text.len().min(200)]);
}

#[track_caller]
fn reads(text: &str, settings: Settings, expected: &str) {
    reads_as(text, F64, settings, expected);
}

#[track_caller]
fn refuses(text: &str, settings: Settings, expected: &str) {
    assert_refused(read_stream(text.as_bytes(), F64, settings), expected);
}

#[test]
fn one_table_in_many_dialects() {
    let texts = [
        "1.5,2\n3,4",
        "\u{feff}a,b\r\n1.5,2\r\n3,4\r\n\r\n",
        "a;b\r1,5;2\r3;4\r",
        "a, cm\tb, kg\n1,5\t2\n3\t4\n",
        "a|b\n1.5|2\n3|4\n",
        "| a | b |\n|---|---|\n| 1.5 | 2 |\n| 3 | 4 |\n",
        "  a    b\n-------\n  1.5  2\n\t3 4  \n",
        "1,5 2\n3 4\n",
        "a, b\n1.5, 2\n \n3 , 4\n",
        "\"a\",\"b\"\n\"1,5\",\"2\"\n\"3\",\"4\"\n",
        "Run 5, Berlin, 2020\n\n# it's, \"odd\na,b\n1.5,2\n# 9,9\n3,4\n",
        "A short title\n1.5,2\n3,4\n",
        "Report,\n,\na,b\n1.5,2\n3,4\n,\n,\n",
        "a,b,\n1.5,2,\n3,4,\n",
        "a,b\n1.5,2,\n3,4,\n",
        "a,b,\n1.5,2\n3,4\n",
        "sep=:\na:b\n1.5:2\n3:4\n",
        ",a,b\n0,1.5,2\n1,3,4\n",
        ",0,1\n0,1.5,2\n1,3,4\n",
        "\"\",\"a\",\"b\"\n\"1\",1.5,2\n\"2\",3,4\n",
        "\"a\" \"b\"\n\"7\" 1.5 2\n\"9\" 3 4\n",
        "a\tb\nx\t1.5\t2\ny\t3\t4\n",
        ",2019,2020\nx,1.5,2\ny,3,4\n",
        "0.15D+01 +2.\n3e0 .4E1\n",
    ];
    texts.iter().for_each(|text| reads(text, &[], "1.5 2; 3 4"));
    let utf16 = "\u{feff}ä\tb\r\n1.5\t2\r\n".encode_utf16();
    let little: Vec<u8> = utf16.clone().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = utf16.flat_map(u16::to_be_bytes).collect();
    for bytes in [&little[..], &big, b"\xe4,b\n1.5,2"] {
        assert_eq!(show(&read_stream(bytes, F64, &[(Column, string("ä"))]).unwrap()), "1.5");
    }
}

#[test]
fn missing_cells_and_words_that_are_numbers() {
    reads(
        "#N/A,NA,?\n,null,N/A\n,,\nTRUE,false,-Inf",
        &[],
        &("NaN NaN NaN; ".repeat(3) + "1 0 -inf"),
    );
    reads("a,b\n1,\n2,\n", &[], "1 NaN; 2 NaN");
    reads("a\n\"\"\n1\n\n", &[], "NaN; 1");
    reads("1,***\n-999.0,2", &[(Missing, string("***")), (Missing, (-999).into())], "1 NaN; NaN 2");
    refuses("a\n1\n\n2\n", &[], "line 3 | na=\"\"");
    reads("a\n1\n\n2\n", &[(Missing, string(""))], "1; NaN; 2");
    reads("\n\n1\n2\n\n", &[(Missing, string(""))], "NaN; NaN; 1; 2");
    reads("\na\n\n1\n", &[(Missing, string(""))], "NaN; 1");
    reads("\n1\n2\n", &[], "1; 2");
}

#[test]
fn a_dropped_line_is_never_data() {
    refuses("1,2o,3\n4,5,6\n7,8,9", &[], "line 1, column 2 | \"2o\" | header=true | na=");
    refuses("6o\n1\n2", &[], "line 1 | 6o");
    refuses("x,x\n1,2\n3,x\n4,5", &[], "line 1 | na=\"x\"");
    refuses("1,2\n3,4,5\n6,7,8", &[], "line 1 | 2 fields | skip=1");
    refuses("x,1\ny,2,3\nz,4,5", &[(Column, 1.into())], "line 1 | 2 fields");
    refuses("a,b\n#DIV/0!,1\n2,3\n4,5", &[], "line 2, column 1 | #DIV/0!");
    refuses("a,b\nkg,cm\n1,2\n3,4", &[], "line 2 | \"kg\" | skip=1");
    reads("c,v\n#ff0000,1\n#00ff00,2", &[(Column, string("v"))], "1; 2");
    reads("5.1,3,setosa\n4.9,2,virginica", &[(Text, string("codes"))], "5.1 3 0; 4.9 2 1");
    reads("cat\ndog\ncat", &[(Text, string("codes"))], "0; 1; 0");
    reads("x,NA\ny,1\nz,2", &[(Column, 1.into())], "NaN; 1; 2");
}

#[test]
fn what_is_not_data_is_never_loaded() {
    reads("land,2019,2020\nx,1,2\ny,3,4", &[(Column, 2.into())], "2; 4");
    refuses("day,v\nmon,1\ntue,2\nTotal,3", &[(Column, 1.into())], "line 4 | na=\"Total\"");
    refuses("k,a,All\nx,1,1\ny,2,2\nAll,3,3", &[(Column, 1.into())], "line 4 | na=\"All\"");
    let (grouped, skip) = (",a,a\n,mean,std\nk,,\nx,1,2\ny,3,4", (Skip, 1.into()));
    refuses(grouped, &[skip.clone(), (Header, true.into())], "line 3 | na=\"k\"");
    reads(grouped, &[skip, (Missing, Value::Str("k".into()))], "NaN NaN; 1 2; 3 4");
    refuses("a,b\n1,5,7\n2,6,8.5", &[], "line 1 | header=true | skip=1");
    reads("a,b\n1,5,7\n2,6,8.5", &[(Header, true.into())], "5 7; 6 8.5");
    refuses("%%MatrixMarket matrix\n2 2 1\n1 1 5", &[], "Matrix Market");
    refuses("1\0,\x002\0\n\0", &[], "UTF-16");
    refuses("\n# nothing\n", &[], "empty");
    assert_eq!(read_stream(b"a,b\n", F64, &[]).unwrap().shape(), [0, 2]);
}

#[test]
fn options_settle_the_layout() {
    reads("1,2\n3,4", &[(Header, true.into())], "3 4");
    reads("# a,b\n1,2\n3,4", &[(Header, true.into()), (Column, string("b"))], "2; 4");
    reads("a\nb", &[(Header, false.into()), (Text, string("codes"))], "0; 1");
    reads("\"x\r\n9 9\r1 2\n", &[(Skip, 2.into())], "1 2");
    reads("1:2", &[(Separator, string(":"))], "1 2");
    refuses("1,2", &[(Skip, i64::MAX.into())], "skipped");
}

#[test]
fn two_readings_are_never_guessed_between() {
    refuses("a;b\n1,234;5", &[], "line 2, column 1 | \"1,234\" | decimal=");
    refuses("a;b\n1.234;5", &[], "\"1.234\" | decimal=");
    refuses("a,b\n\"1,234\",0.5", &[], "\"1,234\" | decimal=");
    refuses("1,5;2\n2.5;3", &[], "line 2 | \"2.5\" | \"1,5\"");
    refuses("weight\n70,5\n80,25", &[], "line 2 | sep= | decimal=");
    reads("weight\n70,5\n80,25", &[(Decimal, string(","))], "70.5; 80.25");
    reads("weight\n70,5\n80,25", &[(Separator, string(","))], "70 5; 80 25");
    reads("1,234;5", &[(Decimal, string("."))], "1234 5");
    reads("1,234;5", &[(Decimal, string(","))], "1.234 5");
    reads("1,234;0,5", &[(Column, 0.into())], "1.234");
    reads("1.234,5;2.000", &[], "1234.5 2000");
    reads("\"1,234.5\",\"2,000\"", &[], "1234.5 2000");
    refuses("1;2\n1.5;2", &[(Decimal, string(","))], "\"1.5\" | decimal=");
}

#[test]
fn malformed_rows_are_located() {
    refuses("1,2,3\n4,5,6\n7,8\n9,10,11", &[], "line 3, column 3 | \"7,8\" | 2 fields");
    refuses("a,b\n1,2\n3,4\n5,6o", &[(Text, string("codes"))], "line 4, column 2 | \"6o\"");
    let first = [(Column, 0.into())];
    refuses("a,b\n1,\"x\ny\"\n2,z,z\n3,z", &first, "line 4, column 3");
    refuses("a,b\n1,x\n2,\"y\n3,\"z\n", &first, "line 3 | quote");
    reads("a,b\n1,5\" pipe\n2,6\" pipe\n", &first, "1; 2");
}

#[test]
fn columns_and_labels() {
    let text = "Age,kind,v\n1,\"b, \"\"c\"\"\",2\n3,a,4\n5,NA,6\n";
    refuses(text, &[], "column \"kind\" | columns=(\"Age\", \"v\") | text=\"codes\"");
    reads(text, &[(Column, strings(&["v", "age", "v"]))], "2 1 2; 4 3 4; 6 5 6");
    reads(text, &[(Text, string("codes"))], "1 1 2; 3 0 4; 5 NaN 6");
    let coded = |labels| [(Coded, string("kind")), (Labels, strings(labels))];
    reads(text, &coded(&["b, \"c\"", "z", "a"]), "1 0 2; 3 2 4; 5 NaN 6");
    refuses(text, &coded(&["b, \"c\""]), "line 3, column 2 | \"a\" | labels");
    refuses(text, &[(Column, string("kinds"))], "did you mean \"kind\"");
    refuses(text, &[(Column, 3.into())], "no column 3");
    refuses("a,a\n1,2", &[(Column, string("a"))], "2 columns are named");
    reads(",a,b\nx,1,2", &[(Column, 0.into())], "1");
    reads(",a,b\n5,1,2\n7,3,4", &[(Column, strings(&[""]))], "5; 7");

    let levels = |column: Value| {
        let (threads, context) = (Threads::default(), unconfined());
        crate::formats::levels(
            "-",
            &column,
            &options(&[]),
            &mut text.as_bytes(),
            &threads,
            &context,
        )
    };
    assert_eq!(levels(string("kind")).unwrap(), ["a".into(), "b, \"c\"".into()]);
    assert_refused(levels(0.into()), "holds numbers");
}

#[test]
fn numbers_are_rounded_once_or_not_at_all() {
    let exact = "9007199254740993 9007199254740993 -9223372036854775808 1200 0";
    reads_as(
        "9007199254740993,9007199254740993.0,-9223372036854775808,1.2e3,0e99",
        I64,
        &[],
        exact,
    );
    // Just above a tie between two f32s, on which a detour through f64 would land.
    reads_as("1.00000005960464477539062501", F32, &[], "1.0000001192092896");
    let unfit = [("2.5", I32), ("256", U8), ("-1", U8), ("2", Bool), ("inf", I64), ("NA", I32)];
    let huge = [("9223372036854775808", I64), ("9007199254740993.5", I64), ("1e30", I64)];
    for (cell, dtype) in unfit.into_iter().chain(huge) {
        let outcome = read_stream(format!("1,{cell}\n1,1").as_bytes(), dtype, &[]);
        assert_refused(outcome, &format!("line 1, column 2 | {cell} | {dtype} cannot hold"));
    }
}

#[test]
fn the_whole_file_is_judged_and_not_only_its_start() {
    let start = "a;b\r\n".to_string() + &"1;2\r\n".repeat(300_000);
    let last = |end: &str, settings: Settings| {
        let matrix = read_stream(format!("{start}{end}").as_bytes(), F64, settings).unwrap();
        (matrix.rows(), matrix.view::<f64>()[[matrix.rows() - 1, 1]])
    };
    assert_eq!(last("1;2,5", &[]), (300_001, 2.5));
    assert_eq!(last(&"1;\"x\ny\"\n".repeat(300_001), &[(Text, string("codes"))]), (600_001, 1.0));
    refuses(&format!("{start}1;2.500"), &[], "line 300002 | decimal=");
    refuses(&format!("{start}1;x\n{start}1;y"), &[], "line 300002, column 2 | \"x\"");
}

#[test]
fn what_save_writes() {
    let stdout = Path::new("-");
    let matrix = Matrix::from_vec(2, 2, vec![1.0, f64::NAN, -f64::INFINITY, -0.0]);
    let with = |settings: Settings| write(stdout, &matrix, settings).unwrap();
    assert_eq!(with(&[]), "1,nan\n-inf,-0\n");
    assert_eq!(
        with(&[(Name, strings(&["a", "b"])), (Separator, string(";"))]),
        "a;b\n1;nan\n-inf;-0\n"
    );
    let guarded = with(&[(Name, strings(&["a", "=1+1"]))]);
    assert!(guarded.starts_with("\"a\",\"'=1+1\"\n"));
    reads(&guarded, &[(Column, string("=1+1"))], "NaN; -0");
    assert_eq!(write(stdout, &Matrix::from_vec(1, 2, vec![true, false]), &[]).unwrap(), "1,0\n");
}

#[test]
fn typeset_numbers() {
    reads("−1.5,1e−1\n\u{a0}2\u{a0},3", &[], "-1.5 0.1; 2 3");
    reads(
        "a;b\n1 234,5;1\u{a0}000\n−2\u{202f}000\u{202f}000,125;2",
        &[],
        "1234.5 1000; -2000000.125 2",
    );
    reads("1'234.5;1\n2.5;2", &[], "1234.5 1; 2.5 2");
    reads("1 234\t1\n2 000\t2", &[], "1234 1; 2000 2");
    reads("1 234,5\n2 345,5", &[], "1 234.5; 2 345.5");
    assert_eq!(show(&read_stream(b"1\xa0234,5;1", F64, &[]).unwrap()), "1234.5 1");
    for cell in ["1 23", "1234 567", "0 123", "1,5 000", "1 2345", "1 234.567,5"] {
        refuses(&format!("a;b\n1;1\n2;2\n{cell};3"), &[], "line 4, column 1 | not a number");
    }
    refuses("a\n1 234,5\n2 000,5", &[], "line 2 | thousands | sep=");
    reads("a\n1 234,5\n2 000,5", &[(Separator, string(";"))], "1234.5; 2000.5");
}

#[test]
fn formatted_numbers_never_become_codes() {
    let codes = [(Text, string("codes"))];
    for cell in ["5%", "$5.00", "5,00 €", "(5.00)", "5-"] {
        refuses(
            &format!("a;b\n{cell};1\n{cell};2"),
            &codes,
            "line 2, column 1 | format | columns=",
        );
    }
    refuses("a,b\n1,#DIV/0!\n2,#DIV/0!\n3,4", &codes, "line 2, column 2 | na=\"#DIV/0!\"");
    reads("a,b\n5%,1\nnone,2", &codes, "0 1; 1 2");
    reads("a\n5%\n10%", &[(Coded, string("a")), (Labels, strings(&["5%", "10%"]))], "0; 1");
    refuses("a\n1\n#NV\n4", &[], "line 3 | na=\"#NV\"");
    reads("c,n\n#ff0000,red\n#00ff00,green\nx,y", &codes, "1 1; 0 0; 2 2");
}

#[test]
fn margins_and_notes_around_a_table() {
    let texts = [
        "a,b,,\n1.5,2,,\n3,4,,\n,,,\n",
        ",,,\n,,a,b\n,,1.5,2\n,,3,4\n",
        ",,a,b\nx,1,1.5,2\nx,2,3,4\n",
        ",x,y\nid,,\n0,1.5,2\n1,3,4\n",
        "true,pred\n1.5,2\n3,4\n",
        "a,b\n1.5,2\n3,4\n\nSource: ONS 2020\nAll rights reserved\n",
        "a,b\n1.5,2\n3,4\n,\nSource: ONS,\n",
        "1.5 2\n3 4\n\nEnd of data\n",
    ];
    texts.iter().for_each(|text| reads(text, &[], "1.5 2; 3 4"));
    reads("a,b\nTrue,<NA>\nFalse,2", &[], "1 NaN; 0 2");
    reads("a,b\n\nx y,1\n\nz w,\n", &[(Column, 1.into())], "1; NaN");
    refuses("a,b\n1,2\n\nSecond run\n3,4", &[], "line 4 | Second run");
    refuses("a,b\n1,2\n3,4\nEnd of data", &[], "line 4 | `#`");
    refuses("n,v\nx,1\ny,2\nMean:,1.5", &[(Column, 1.into())], "line 4 | na=\"Mean:\"");
    refuses("# rows: 1\n 1 2\n\n# rows: 1\n 5 6", &[], "line 4 | Octave");
    refuses("Data\ny\nz\n-----\n1\n2", &[], "line 2 | skip=4");
    let instrument = "Model,X1\nPoints,3\nRate,100\n\nt,v\n1.5,2\n3,4";
    refuses(instrument, &[], "line 2 | skip=4");
    reads(instrument, &[(Skip, 4.into())], "1.5 2; 3 4");
}

#[test]
fn a_hidden_number_is_not_taken_for_a_comment() {
    for text in ["a\n1\n######\n3", "a\n\n###\n3", "a,b\n1,2\n####,####\n3,4"] {
        refuses(text, &[], "line 3, column 1 | widen");
    }
    reads("######\n# Run 5\n######\n1\n# #####\n##\n3", &[], "1; 3");
    reads("1 2\n######\n### later\n3 4", &[], "1 2; 3 4");
}

#[test]
fn empty_cells_between_tabs_are_not_closed_up() {
    refuses("a\tb\tc\n1\t\t3\n4\t5\n6\t\t7\n", &[], "line 3 | 2 fields");
    refuses("a\tb\tc\n1\t2\n3\t4\n\t5\t6\n7\t8\n", &[], "line 4 | 3 fields");
    reads("a\tb\n1\t\t2\n3\t4\n5\t\t6\n", &[], "1 2; 3 4; 5 6");
}

#[test]
fn numbers_that_may_be_names_are_not_guessed_at() {
    for text in [",0,1\n5,1.5,2\n3,3,4", ",1,2\n0,1.5,2\n1,3,4", ",400,410\nx,1.5,2\ny,3,4"] {
        refuses(text, &[], "line 1 | header=true | header=false");
        reads(text, &[(Header, true.into())], "1.5 2; 3 4");
    }
    refuses("nm,400,410,420\nx,.1,.2,.3\ny,.2,.3,.4", &[(Column, 1.into())], "header=true");
    reads(",2,3\n4,5,6\n7,8,9", &[], "NaN 2 3; 4 5 6; 7 8 9");
    let (second, header) = ((Column, Value::from(1)), |named: bool| (Header, Value::from(named)));
    reads("land,2020,2019\nx,1,2\ny,3,4", std::slice::from_ref(&second), "1; 3");
    for (names, more, first) in [
        ("land,2020", "", "2020"),
        ("land,2020,2010,2015", ",2,3", "2020"),
        ("dose,100,1,10", ",2,3", "100"),
        (",100,1,10", ",2,3", "100"),
        (",0.1,1,5", ",2,3", "0.1"),
        ("dose,0.1,1,10", ",2,9", "0.1"),
        ("ann,1950,2000", ",2", "1950"),
        ("name,", "", "NaN"),
        ("name,,kind", ",k", "NaN"),
    ] {
        let text = format!("{names}\nw,1.5{more}\nx,2.5{more}\ny,3.5{more}\nz,4.5{more}");
        refuses(&text, std::slice::from_ref(&second), "line 1 | header=true | header=false");
        reads(&text, &[second.clone(), header(false)], &format!("{first}; 1.5; 2.5; 3.5; 4.5"));
        let named = (Column, Value::from(i64::from(!names.starts_with(','))));
        reads(&text, &[named, header(true)], "1.5; 2.5; 3.5; 4.5");
    }
    reads("w,\nx,1\ny,\nz,2", std::slice::from_ref(&second), "NaN; 1; NaN; 2");
    reads(
        "ann,1990,NA\nbob,1985,61.5\ncy,1971,80",
        std::slice::from_ref(&second),
        "1990; 1985; 1971",
    );
    for text in [
        "rent,2100,1950\nfood,600,640\nfuel,120,130",
        "land,2020\nx,5\ny,1900\nz,7",
        "land,2020,2021\nx,1950,2010\ny,1890,1920",
        "name,,\nx,1,2\ny,3,4",
    ] {
        refuses(text, std::slice::from_ref(&second), "line 1 | header=true | header=false");
    }
    reads("x,2020\ny,1999\nz,5", &[second], "2020; 1999; 5");
    let levels = ",A,A\n,1,2\n0,1.5,2\n1,3,4";
    refuses(levels, &[], "line 2 | skip=1, header=true");
    reads(levels, &[(Skip, 1.into()), (Header, true.into())], "1.5 2; 3 4");
}

#[test]
fn a_truncated_gzip_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv.gz");
    write(&path, &Matrix::from_vec(50, 2, (0..100).map(f64::from).collect()), &[]).unwrap();
    let bytes = std::fs::read(&path).unwrap();
    for len in 2..bytes.len() {
        assert!(read_stream(&bytes[..len], F64, &[]).is_err(), "{len} bytes");
    }
}

#[test]
fn white_space_beside_commas_is_padding() {
    reads("id, x\n1, 0.5\n2, 0.25\n", &[], "1 0.5; 2 0.25");
    reads("id,\tx\n1,\t0.5\n2,\t0.25\n", &[], "1 0.5; 2 0.25");
    reads("a, b, c\n1, 2, 3\n4, 5, 6\n", &[(Column, string("a"))], "1; 4");
    reads("My own data\n1, 2, 3.5\n4, 5, 6.5\n", &[], "1 2 3.5; 4 5 6.5");
    reads("1 ,2\n3 ,4\n", &[], "1 2; 3 4");
    reads("1, 1.234\n2, 2.345\n", &[], "1 1.234; 2 2.345");
    reads(",5 ,25\n,75 ,5\n", &[], "0.5 0.25; 0.75 0.5");
    reads("1, 2,5\n3, 4,5\n", &[(Decimal, string(","))], "1 2.5; 3 4.5");
}

#[test]
fn a_row_is_not_taken_for_a_header_below_a_title() {
    let (header, codes) = ((Header, Value::from(true)), (Text, string("codes")));
    let skip = |lines: i64| (Skip, Value::from(lines));
    let timed = "Time,,\n0,1.5,2\n1,2.5,3\n";
    reads(timed, &[skip(0), header.clone()], "0 1.5 2; 1 2.5 3");
    reads(timed, &[skip(1), header.clone()], "1 2.5 3");
    reads(timed, &[(Column, string("Time"))], "0; 1");
    for text in [timed, "a,,c\n1,x,3\n4,5,6\n7,8,9\n"] {
        refuses(text, &[(Header, true.into())], "skip=0, header=true | skip=1, header=true");
    }

    let people = "name,,city\nann,x,rome\nbob,y,oslo\ncy,z,bern\n";
    for text in [people, "name,,city\nann,x,rome\nbob,x,oslo\n", "name,\nann,\nbob,x\ncy,y\n"] {
        refuses(text, &[(Text, string("codes"))], "skip=0, header=true");
    }
    reads(people, &[header.clone(), codes.clone()], "0 0 2; 1 1 1; 2 2 0");
    reads(people, &[(Column, string("city")), codes.clone()], "2; 1; 0");
    let sparse = "a,b,\nx,y,\nx,y,\np,q,r\nz,w,\n";
    reads(sparse, &[header.clone(), codes.clone()], "1 2 NaN; 1 2 NaN; 0 0 0; 2 1 NaN");
    reads("k,,\nx,y,z\np,q,r\n", &[skip(0), header.clone(), codes], "1 1 1; 0 0 0");

    let spaced = "name,score\n\nann,absent\n\nbob,3\n\ncy,4\n";
    refuses(spaced, &[(Column, 1.into())], "line 3 | skip=0, header=true");
    refuses(spaced, &[(Column, 1.into()), header], "line 3 | na=\"absent\"");
    refuses(spaced, &[(Column, string("score"))], "line 3 | na=\"absent\"");
    reads(spaced, &[(Column, 1.into()), (Missing, string("absent"))], "NaN; 3; 4");
}

#[test]
fn titles_as_wide_as_the_table_are_dropped() {
    for title in ["Report,,\n", "Source,ONS,\n\n", "Report,,\nMarch,,\n", "Report,,\nMarch,,\n,,\n"]
    {
        let text = format!("{title}name,kind,city\nann,x,rome\nbob,y,oslo\n");
        reads(&text, &[(Text, string("codes"))], "0 0 1; 1 1 0");
    }
    reads("Report,\nname,score\nann,3\nbob,4\n", &[(Column, 1.into())], "3; 4");
    reads("Left,,Right,\nx,y,u,v\n1,2,3,4\n", &[], "1 2 3 4");
    reads("Scan,,\nnm,400,410\n1,2,3\n4,5,6\n", &[(Header, true.into())], "1 2 3; 4 5 6");
}

#[test]
fn columns_that_are_left_out_count_however_long_the_file() {
    let first = [(Column, string("a"))];
    for rows in [10, 30_000] {
        let start = "a\tb\n".to_string() + &"1.234\t5\n".repeat(rows);
        let matrix = read_stream(format!("{start}1.234\t1.234,5\n").as_bytes(), F64, &first);
        assert_eq!(matrix.unwrap().view::<f64>()[[0, 0]], 1234.0);
        refuses(&format!("{start}1.234\t4,5\n"), &first, "line 2, column 1 | decimal=");
    }
}

#[test]
fn the_columns_of_a_wide_table_count_against_the_memory_limit() {
    let load = |cols: usize, limit: usize| {
        let text = "1,".repeat(cols - 1) + "1\n";
        let memory = crate::value::Memory::with_limit(limit);
        let context = crate::backend::Context { memory, ..unconfined() };
        crate::formats::load("-", F64, &options(&[]), &mut text.as_bytes(), &threads(), &context)
    };
    assert_refused(load(600_000, 16 << 20), "long rows");
    assert_refused(load(100_000, 8 << 20), "100000 columns");
    assert_eq!(densified(load(100_000, 32 << 20).unwrap()).shape(), [1, 100_000]);
}

#[test]
fn advice_follows_the_separator_that_the_file_names() {
    refuses("sep=:\nModel:X1\nPoints:3\nRate:100\n\nt:v\n1.5:2\n3:4", &[], "skip=5");
}

#[test]
fn many_columns_are_found_by_name() {
    let each = |spell: &dyn Fn(usize) -> String| Vec::from_iter((0..20_000).map(spell));
    let text = [each(&|i| format!("col{i}")).join(","), each(&|i| i.to_string()).join(",")];
    let wanted = each(&|i| format!("COL{}", 19_999 - i));
    let wanted = strings(&Vec::from_iter(wanted.iter().map(String::as_str)));
    let expected = each(&|i| (19_999 - i).to_string()).join(" ");
    reads(&text.join("\n"), &[(Column, wanted)], &expected);
}

#[test]
fn a_label_is_not_taken_for_a_comment() {
    let codes = [(Text, string("codes"))];
    for text in ["tag,kind\n#red,a\nblue,b\n", "tag,n\n#red,\nblue,1\n", "tag\n#red\nblue\n"] {
        refuses(text, &codes, "line 2, column 1 | quotes | `# `");
    }
    reads("tag,kind\n\"#red\",a\n# red,a\n#note\nblue,b\n", &codes, "0 0; 1 1");
    reads("tag,n\nred,1\n#well, then\nblue,2\n", &codes, "1 1; 0 2");
    reads("1,2\n#a,b\n3,4\n", &[], "1 2; 3 4");

    let second = [(Column, Value::from(1))];
    refuses("k,v\na,1\n# Spain,48\nb,2\n", &second, "line 3, column 1 | quotes | `## `");
    refuses("# seed,42\na,1\nb,2\n", &second, "line 1, column 1 | quotes | `## `");
    for text in [
        "k,v\na,1\n## Spain,48\nb,2\n",
        "k,v\n# Source: ONS, 2024\na,1\n# Revised in May, 2025\nb,2\n\n# rows,2\n",
        "# seed,42\nk,v\na,1\nb,2\n",
        "# Exported March 3, 2024\na,1\nb,2\n",
        "k,v\n0,1\n# odd,48\n1,2\n",
    ] {
        reads(text, &second, "1; 2");
    }
}

#[test]
fn a_row_below_names_in_a_comment_is_not_taken_for_the_header() {
    let (header, codes) = ((Header, Value::from(true)), (Text, string("codes")));
    let scores = "# name,score\nann,1\nbob,2\n";
    refuses(scores, &[header.clone(), codes.clone()], "line 2 | skip=1 | header=false");
    reads(scores, &[header.clone(), (Column, string("score"))], "1; 2");
    let kinds = "# name,kind\nann,x\nbob,y\n";
    refuses(kinds, &[(Text, string("codes"))], "line 2 | skip=1 | header=false");
    reads(kinds, &[(Column, string("kind")), codes.clone()], "0; 1");
    reads(kinds, &[(Header, false.into()), codes.clone()], "0 0; 1 1");
    reads(kinds, &[(Skip, 1.into()), header, codes.clone()], "0 0");
    reads("# well, then\nname,score\nann,1\nbob,2\n", &[codes], "0 1; 1 2");
}

#[test]
fn a_row_is_not_taken_for_a_header_that_splits_badly() {
    let header = [(Header, Value::from(true))];
    let skip = |named: bool| [(Skip, Value::from(1)), (Header, named.into())];
    for text in [
        "Time (s)   Temp (C)\n0     20.5\n1     21.0\n",
        "Time, s,Temp, C\n0,20.5\n1,21\n",
        "Time;Temp\n0,20.5\n1,21\n",
    ] {
        refuses(text, &header, "line 2 | skip=1, header=false | skip=1, header=true");
        reads(text, &skip(false), "0 20.5; 1 21");
        reads(text, &skip(true), "1 21");
    }
    refuses("Full name  Best score\nann 3\nbob 4\ncy 5\n", &header, "skip=1, header=false");
    reads("Scan\n400,410\n1,2\n", &header, "1 2");
    reads("My scan\n4,5,6,7,8\n1,2,3,4,5\n", &header, "1 2 3 4 5");
    reads("My own scan\na,b\n1,2\n", &header, "1 2");
}

#[test]
fn a_note_as_wide_as_the_table_is_not_a_row() {
    let (y, codes) = ([(Column, string("y"))], [(Text, string("codes"))]);
    let (named, plain) = ("name,y\nA,2\nB,4\n", "x,y\n1,2\n3,4\n");
    for (table, note) in [
        (named, "Source: ONS, 2024"),
        (named, "Measured in May, 2024"),
        (plain, "Measured in May, 2024"),
        (plain, "Measured in May,2024"),
        (plain, "Source: ONS, London"),
        ("name, y\nA, 2\nB, 4\n", "Source: ONS, 2024"),
        ("name y\nA 2\nB 4\n", "Updated: 2024"),
    ] {
        for (gap, line) in [("", 4), ("\n", 5), ("\n\n", 6)] {
            let refusal = format!("line {line} | start it with `# `");
            for settings in [&y[..], &codes, &[]] {
                refuses(&format!("{table}{gap}{note}\n"), settings, &refusal);
            }
            reads(&format!("{table}{gap}# {note}\n"), &y, "2; 4");
        }
    }
    refuses(&format!("{named}\nSource: ONS, 2024\nRevised: May, 2025\n"), &y, "line 5 | `# `");
    refuses("name,y\nA,2\n\nB,4\n\nSource: ONS, 2024\n", &y, "line 6 | `# `");
    refuses(&format!("{named}\nLast updated,2024\n"), &y, "line 5 | `# `");
    refuses(&format!("{named}\nSource: ONS, 2024\nRows,2\n"), &y, "line 5 | `# `");
    reads(&format!("{named}\n\"Source: ONS, 2024\",\n"), &y, "2; 4");
    reads(
        &format!("{named}\n{}", "Site: C,6\n".repeat(11)),
        &y,
        &format!("2; 4{}", "; 6".repeat(11)),
    );
    let row = [y[0].clone(), (Missing, string("Site: C"))];
    reads(&format!("{named}\nSite: C,6\n"), &row, "2; 4; 6");
    refuses(&format!("{plain}Source: ONS, London\n"), &[], "line 4 | start it with `# `");

    for text in [
        "name,y\nA,2\nB,4\n\nNew York,6\n",
        "name,y\nA,2\nB,4\nC, 6\n",
        "name,y\nA,2\nB,4\nAlien: Romulus,6\n",
        "age,y\n1,2\n2,4\nover 2,6\n",
        "tag,y\n# of cats,2\n# of dogs,4\n# of fish: all,6\n",
        "name,y\nA,2\nB,4\nC,6\n  # Source: ONS, 2024\n",
        "name,y\nA,2\nB,4\n\"Site: C\",6\n",
        "name,y\nA,2\n\nSite: B,4\nC,6\n",
        "name,y\nA,2\n\nB, 4\nC, 6\n",
        "name, y\nSite: A, 2\nSite: B, 4\n\nSite: C, 6\n",
        "name,y\nA,2\nB,4\n\n\"Rome, Italy\",6\n",
    ] {
        reads(text, &y, "2; 4; 6");
    }
}

#[test]
fn numbers_with_comments_never_become_codes() {
    let codes = [(Text, string("codes"))];
    let text = "x, y\n1, 20 # a\n3, 4 # b\n5, 100 # c\n";
    for text in [text, "x,y\n1,20#a\n3,NA # b\n5,100\n", "x,y\n1,20 # a\n3,4\n5,100\n"] {
        refuses(text, &[], "line 2, column 2 | `#` comment");
        refuses(text, &codes, "line 2, column 2 | `#` comment");
        reads(text, &[(Column, string("x"))], "1; 3; 5");
    }
    reads("x,y\n1,room #2\n3,C#\n", &codes, "1 1; 3 0");
    reads("x,y\n1,\"5 #b\"\n3,\"5 #a\"\n", &codes, "1 1; 3 0");
}
