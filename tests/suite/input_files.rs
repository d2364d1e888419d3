//! No row or item of a user's file vanishes, and none of its characters drives the terminal.

use std::fs;
use std::path::Path;

use crate::cli::{folder_with, run};
use crate::common::{CART, check, compiler, spec};
use rav::Compiler;

const LINE_BREAKS: [char; 5] = ['\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

/// The conditions of the obstacles that a table gives, or the first error.
fn pillars(compiler: &mut Compiler, csv: &str) -> Result<Vec<impl PartialEq + use<>>, String> {
    let obstacle = "obstacle pillar for (cx, cy, r) in csv(\"map.csv\") { (x - cx)^2 <= r + cy / 100 }";
    compiler.set_text("spec.rav", &format!("{CART}{obstacle}"));
    compiler.set_text("map.csv", csv);
    let checked = compiler.load(Path::new("spec.rav"));
    let spec = checked.spec.as_ref().ok_or_else(|| checked.diagnostics[0].message.clone())?;
    Ok(spec.requirements.obstacles.iter().map(|own| own.condition.clone()).collect())
}

#[test]
fn the_stored_faults_are_errors_that_name_their_place() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/faults/files");
    for (name, place) in [("open_quote", "row 2 opens a quote"), ("line_separator", "line_separator.rav:9:8")] {
        let (status, _, errors) = run(&folder, &format!("check {name}.rav"));
        assert!(status == 2 && errors.contains(place), "{errors}");
    }
}

#[test]
fn units_comments_and_notes_read_as_a_clean_table_does() {
    let mut compiler = compiler(1);
    let clean = pillars(&mut compiler, "cx,cy,r\n2,9,0.5\n5,5,1\n").unwrap();
    assert_eq!(clean.len(), 2);
    for csv in [
        "cx [m],CY (m),r[m]\n2,9,0.5\n5,5,1",
        "\"cx\n[m]\",cy (m/(s s)),r [-]\n2,9,0.5\n5,5,1",
        "cx [px],cx,cy,r\n7,2,9,0.5\n7,5,5,1",
        "cx,cy,r\n[-],[-],[-]\n2,9,0.5\n5,5,1",
        "cx,cy,r,note\n-,-,-,\n2,9,0.5\n5,5,1",
        "cx,cy,r\nm,m,m\n2,9,0.5\n5,5,1",
        "cx,cy,r\nkm/h,m/s²,-\n2,9,0.5\n5,5,1",
        "cx,cy,r,note\nMetres,°,,any text\n2,9,0.5\n5,5,1",
        "cx;cy;r\n[m];(furlong);[1]\n2;9;0,5\n5;5;1",
        "# cx, cy, r\n# in metres\ncx,cy,r\n# first, the old one, which is 2\" wide, and so on\n2,9,0.5\n5,5,1\n#end",
        "# cx,cy,r\n2,9,0.5\n#7,7,1\n# 7,7,1\n  # old: 7,7,1\n5,5,1",
        "id,cx,cy,r\n#1,2,9,0.5\n# moved on May 3, 2024\n#2,5,5,1",
        "cx,cy,r,note\n2,9,0.5,\"old,\nand \"\"cracked\"\"\"\n5,5,1,12\" wide",
        "note,cx,cy,r\n\"two\nlines\",2,9,0.5\n\"\"\"\",5,5,1",
        "cx,cy,r,note\n2,9,0.5,two\u{b}lines\n5,5,1,",
    ] {
        for ending in ["\n", "\r\n", "\r"] {
            let read = pillars(&mut compiler, &csv.replace('\n', ending));
            assert!(read.as_ref() == Ok(&clean), "{csv:?} {:?}", read.err());
        }
    }
}

#[test]
fn a_row_that_would_vanish_is_an_error() {
    let mut compiler = compiler(1);
    for (csv, expected) in [
        ("cx,cy,r,note\n2,9,0.5,old\n5,5,1,\"\n8,1,0.5,\"\n", "row 3 opens a quote"),
        ("note,cx,cy,r\n\",2,9,0.5\n\",5,5,1\n", "row 2 opens a quote"),
        ("cx,cy,r,note\n2,9,0.5,\"old\n5,5,1,12\"\n", "row 2 opens a quote"),
        ("cx,cy,r,note\n2,9,0.5,\"old\n\"5\",\"5\",\"1\",\"new\"\n", "row 2 opens a quote"),
        ("cx,cy,r,\"note\n2,9,0.5,a\"\n5,5,1,b\n", "row 1 opens a quote"),
        ("\"Map\ncx,cy,r\n2,9,0.5\n", "row 1 opens a quote"),
        ("cx,cy,r\n2,9,0.5\n# old,\"new\n5,5,1\n", "row 3 opens a quote"),
        ("2,9,0.5\ncx,cy,r\n5,5,1\n", "row 1 holds values, but stands above the header"),
        ("cx,cy,r\n2,9,0.5\n# note\u{2028}5,5,1\n", "row 3 holds U+2028"),
        ("id,cx,cy,r\n1,2,9,0.5\n# 2,5,5,1\n", "row 3 may be a comment"),
        ("id,cx,cy,r\n1,2,9,0.5\n#2,5,five,1\n", "row 3, column `cy`"),
        ("cx,cy,r\n2,9,0.5\n####,5,1\n", "row 3, column `cx`"),
        ("cx,cy,r\n2,9,0.5\n#REF!,#REF!,#REF!\n", "row 3, column `cx`"),
        ("cx,cy,r\n2,9,0.5\n#N/A,#N/A,#N/A\n", "row 3, column `cx`"),
        ("cx,cy,r\n2m,9m,0.5m\n5,5,1\n", "row 2, column `cx`"),
        ("cx,cy,r,note\n-,-,-,old pillar\n5,5,1\n", "row 2, column `cx`"),
        ("cx,cy,r\nTBD,TBD,TBD\n5,5,1\n", "row 2, column `cx`"),
        ("cx,cy,r\nN/A,NA,NaN\n5,5,1\n", "row 2, column `cx`"),
        ("cx,cy,r\n(2),(9),(1)\n5,5,1\n", "row 2, column `cx`"),
        ("cx,cy,r\nm,9,m\n5,5,1\n", "row 2, column `cx`"),
        ("cx,cy,r\n2,9,0.5\nmm,mm,mm\n5,5,1\n", "row 3, column `cx`"),
        ("cx [m],cx [ft],cy,r\n2,6,9,0.5\n", "names the column `cx` twice"),
    ] {
        for ending in ["\n", "\r\n"] {
            let error = pillars(&mut compiler, &csv.replace('\n', ending)).err();
            assert!(error.as_ref().is_some_and(|error| error.contains(expected)), "{csv:?}: {error:?}");
        }
    }
}

#[test]
fn stray_quotes_in_notes_never_lose_a_row() {
    let mut compiler = compiler(1);
    let mut random = fastrand::Rng::with_seed(3);
    let notes = ["a", "", "\"", "\"a", "a\"", "\"a\"", "\"a\nb\"", "\"a,b\"", "\"\"", "\"a\"b"];
    let mut accepted = 0;
    for _ in 0..1000 {
        let place = random.usize(..4);
        let line = |cells: [&str; 3], note| {
            let mut cells = cells.to_vec();
            cells.insert(place, note);
            cells.join(",") + "\n"
        };
        let rows = ["2", "4", "6"].map(|cx| line([cx, "1", "0.5"], notes[random.usize(..notes.len())]));
        let csv = line(["cx", "cy", "r"], "note") + &rows.concat();
        if let Ok(read) = pillars(&mut compiler, &csv) {
            assert_eq!(read.len(), 3, "{csv}");
            accepted += 1;
        }
    }
    assert!(accepted > 300, "{accepted}");
}

#[test]
fn a_comment_cannot_pass_for_code() {
    for c in LINE_BREAKS.into_iter().chain(['\u{202e}', '\u{2066}']) {
        let text = format!("{CART}// note{c}obstacle wall {{ x >= 9.5 }}\n");
        let errors = check(&text).diagnostics;
        assert!(errors.len() == 1 && text[errors[0].span.range()] == c.to_string(), "{errors:?}");
        assert!(rav::syntax::format(&text).is_err());
        let fixed = text.replace(c, &errors[0].fixes[0].edits[0].1);
        assert_eq!(spec(&fixed).requirements.obstacles.len(), usize::from(LINE_BREAKS.contains(&c)));
        assert!(check(&text.replace("// note", "")).spec.is_none());
    }
    spec(&format!("{CART}// end of the page \u{c}\n// שלום\u{200f} world\n"));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let controls = "\u{1b}[2J\u{7}\u{9b}\u{202e}";
    let folder = folder_with(CART);
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("comment.rav", &format!("{CART}const a=b // \u{1b}[2J\u{7}\n"));
    write("table.rav", &format!("{CART}obstacle o for left in csv(\"map.csv\") {{ x < left }}"));
    write("map.csv", &format!("left {controls}\n1"));
    write("bad.nnet", controls);
    write("good.nnet", include_str!("../../examples/imitation/student.nnet"));
    write("bad.vnnlib", &format!("(assert {controls})"));
    let out = format!("out{controls}\rx");
    let mut commands =
        ["check comment.rav", "fmt --check comment.rav", "check table.rav", "vnnlib good.nnet bad.vnnlib"]
            .map(str::to_owned)
            .to_vec();
    commands.extend(["build spec.rav --out", "check", "new", "build --until"].map(|start| format!("{start} {out}")));
    commands.push(format!("verify {out}/missing"));
    commands.push("vnnlib bad.nnet bad.vnnlib".to_owned());
    for command in commands {
        let (_, output, errors) = run(folder.path(), &command);
        let printed = output + &errors;
        let is_obeyed = |c: char| c != '\n' && (c.is_control() || c == '\u{202e}');
        assert!(!printed.is_empty() && !printed.contains(is_obeyed), "{command:?}: {printed:?}");
    }
    assert!(run(folder.path(), "check comment.rav").2.contains("// \\u001b[2J\\u0007"));

    write("labels.rav", "state x in [0, 9]\nstability side { label: x > 3, min_width: 1 }");
    let json = run(folder.path(), &format!("build labels.rav --json --out {out}")).1;
    assert!(!json.contains('\u{9b}'));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["removed"][0], format!("{out}/controller.c"));
}

#[test]
fn a_file_is_limited_by_its_use_and_not_by_its_name() {
    let folder = folder_with(&format!("{CART}network net = \"large.rav\""));
    for name in ["large.txt", "large.rav"] {
        fs::File::create(folder.path().join(name)).unwrap().set_len(40 << 20).unwrap();
    }
    assert!(run(folder.path(), "check large.txt").2.contains("larger than"));
    assert!(run(folder.path(), "check spec.rav").2.contains("cannot use large.rav"));
}
