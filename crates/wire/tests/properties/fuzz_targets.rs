//! Gives each fuzz target's check a short run on words from its dictionary, so that it keeps working.

use fastrand::Rng;

use crate::checks;

/// Each line is a word in quotes, with `\xNN` for all but plain characters.
fn words(dictionary: &str) -> Vec<Vec<u8>> {
    let word = |line: &str| {
        let mut pieces = line.trim_matches('"').split("\\x");
        let start = pieces.next().unwrap_or_default().bytes();
        let escaped =
            pieces.flat_map(|piece| u8::from_str_radix(&piece[..2], 16).into_iter().chain(piece[2..].bytes()));
        start.chain(escaped).collect()
    };
    dictionary.lines().map(word).collect()
}

fn run(check: fn(&[u8]), dictionary: &str) {
    let (words, mut rng) = (words(dictionary), Rng::with_seed(1));
    for _ in 0..1000 {
        let mut input = vec![rng.u8(..)];
        for _ in 0..rng.usize(..6) {
            input.extend(&words[rng.usize(..words.len())]);
            input.extend(rng.choice([&b""[..], b"", b" ", b"a", b"1", b")", b"\n", b": "]).unwrap_or_default());
        }
        assert!(std::panic::catch_unwind(|| check(&input)).is_ok(), "{}", input.escape_ascii());
    }
}

macro_rules! targets {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            run(checks::$name::check, include_str!(concat!("../../../../fuzz/dictionaries/", stringify!($name), ".dict")));
        }
    )*};
}

targets!(jinja, message, regex, target, yaml, zmtp);
