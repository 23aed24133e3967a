//! Node tables: their order, their names, and damage to their text.

use gdag_table::{Error, NodeTable};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

const HEADER: &str = "name,intercept,precision,value,parents\n";

fn parse(rows: &str) -> Result<NodeTable, Error> {
    NodeTable::parse(format!("{HEADER}{rows}").as_bytes())
}

/// Each latent node's name and value in one simulation, which is exact for deterministic nodes.
fn simulate(table: &NodeTable) -> Vec<(&str, f64)> {
    let draw = table
        .model()
        .unwrap()
        .simulate(&mut gdag::seeded(1))
        .unwrap();
    table
        .latent()
        .map(|(name, node)| (name, draw.values()[node]))
        .collect()
}

/// Rows in which the node named `k` equals `k`, being one more than its parent.
fn counting_chain(length: usize) -> Vec<String> {
    let link = |node| format!("{node},1,inf,,{}:1\n", node - 1);
    std::iter::once("0,0,inf,,\n".to_owned())
        .chain((1..length).map(link))
        .collect()
}

#[test]
fn an_order_with_parents_first_is_kept() {
    let table = parse("a,0,1,,\nb,0,1,,a:1\ny,0,1,2,b:1\nc,0,1,,\nd,0,1,,a:1\n").unwrap();
    assert_eq!(
        table.latent().collect::<Vec<_>>(),
        [("a", 0), ("b", 1), ("c", 3), ("d", 4)]
    );
}

#[test]
fn a_shuffled_chain_a_million_deep_is_sorted() {
    let mut rows = counting_chain(1_000_000);
    rows.shuffle(&mut gdag::seeded(1));
    let table = parse(&rows.concat()).unwrap();
    let values = simulate(&table);
    assert_eq!(values.len(), rows.len());
    for (row, (name, value)) in rows.iter().zip(values) {
        assert_eq!(row.split(',').next(), Some(name));
        assert_eq!(name.parse(), Ok(value));
    }
}

#[test]
fn a_long_cycle_is_named_briefly() {
    let mut rows = counting_chain(100_000);
    rows[0] = "0,0,1,,99999:1 root:1\n".to_owned();
    let text = format!("root,0,1,,\nleaf,0,1,,5:1\n{}", rows.concat());
    assert_eq!(
        parse(&text).unwrap_err().to_string(),
        "line 4: node `0`: it is its own ancestor, through the cycle `0` -> `1` -> `2` -> `3` -> \
         `4` -> `5` -> `6` -> `7` -> 99992 more -> `0`; remove one of these edges"
    );
}

#[test]
fn the_first_repeated_name_is_reported() {
    let text = counting_chain(50_000).concat().repeat(3);
    let message = parse(&text).unwrap_err().to_string();
    assert!(
        message.starts_with("line 50002: node `0`: line 2 has the same name"),
        "{message}"
    );
}

#[test]
fn names_are_any_text() {
    let table = parse(
        "sea level,1,inf,,\nx:1,10,inf,,\n\"b[1,2]\",100,inf,,\nNA,1000,inf,,NA\n\
         温度,0,inf,,\"sea level:2  x:1:3 b[1,2] : 4 NA:2 NA:3\"\n",
    )
    .unwrap();
    assert_eq!(simulate(&table)[4], ("温度", 5432.0));
}

#[test]
fn a_solver_error_gets_the_name_and_line() {
    let table = parse("\nchild,0,1,,root:1\nroot,0,0,,\n").unwrap();
    let node = gdag::Label {
        index: 0,
        name: None,
    };
    let message = table
        .explain(gdag::Error::Unidentified { node })
        .to_string();
    assert!(
        message.starts_with("line 4: nothing determines `root`"),
        "{message}"
    );
}

/// Set `GDAG_MUTATIONS` to run more than the default number.
#[test]
fn damaged_text_gives_a_model_or_a_message() {
    let rows = "y,5,0.5,20,\"b:1 µ:1\"\na,1,2,NA,\nb,3,inf,,a:-1e-3\nµ,0,1.234,,a:1 b:2\n";
    let samples = [
        format!("{HEADER}{rows}"),
        format!("\u{feff}Title\r\n{HEADER}{rows}")
            .replace(',', ";")
            .replace('.', ","),
        format!("{HEADER}\"1\",a,0,1,,\n\"2\",\"b\"\"\",0,1,,a:1").replace(',', "\t"),
    ];
    let pieces: Vec<&[u8]> =
        (",|;|\t|\"|\n|\r|:| |.|-|e|0|999|NA|inf|nan|a|a:1|µ|\u{a0}|\u{2212}|\0|name".split('|'))
            .map(str::as_bytes)
            .chain([&b"\xff\xfe"[..], b"\xc3", b""])
            .collect();
    let count = std::env::var("GDAG_MUTATIONS").map_or(20_000, |count| count.parse().unwrap());
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    let accepted = pool.install(|| {
        let mut generator = gdag::seeded(count);
        let mutations = (0..count).map(|_| {
            let mut bytes = samples.choose(&mut generator).unwrap().clone().into_bytes();
            for _ in 0..generator.random_range(1..6) {
                let start = generator.random_range(0..=bytes.len());
                let removed = *[0, 0, 1, 1, 2, 5, 40].choose(&mut generator).unwrap();
                let piece = pieces.choose(&mut generator).unwrap();
                bytes.splice(
                    start..bytes.len().min(start + removed),
                    piece.iter().copied(),
                );
            }
            bytes
        });
        mutations.filter(|bytes| is_accepted(bytes)).count() as u64
    });
    assert!(
        (count / 100..count / 2).contains(&accepted),
        "{accepted} of {count} accepted"
    );
}

/// Checks what must hold of the result for any `bytes`.
fn is_accepted(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    match NodeTable::parse(bytes) {
        Ok(table) => {
            let model = table.model().unwrap();
            assert_eq!(table.latent().count(), model.latent_count(), "{text:?}");
            let is_latent = |(_, node)| !model.is_observed(model.node(node).unwrap());
            assert!(table.latent().all(is_latent), "{text:?}");
            true
        }
        Err(error) => {
            assert!(!error.to_string().contains(char::is_control), "{text:?}");
            if let Error::Line { line, .. } = error {
                assert!(
                    (1..=text.split(['\n', '\r']).count()).contains(&line),
                    "{text:?}"
                );
            }
            false
        }
    }
}
