//! Wrapping and dedenting text.

use crate::text::{expandtabs, is_decimal, is_space, is_word};
use crate::{Error, Result};

/// The settings of a `TextWrapper`. The default is Python's.
#[derive(Clone, Debug)]
pub struct Options<'a> {
    pub width: usize,
    pub initial_indent: &'a str,
    pub subsequent_indent: &'a str,
    pub expand_tabs: bool,
    pub replace_whitespace: bool,
    pub break_long_words: bool,
    pub break_on_hyphens: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            width: 70,
            initial_indent: "",
            subsequent_indent: "",
            expand_tabs: true,
            replace_whitespace: true,
            break_long_words: true,
            break_on_hyphens: true,
        }
    }
}

pub fn fill(text: &str, options: &Options<'_>) -> Result<String> {
    Ok(wrap(text, options)?.join("\n"))
}

pub fn wrap(text: &str, options: &Options<'_>) -> Result<Vec<String>> {
    if options.width == 0 {
        return Err(Error::value_error("invalid width 0 (must be > 0)"));
    }
    let text = if options.expand_tabs { expandtabs(text, 8)? } else { text.to_owned() };
    let text: Vec<char> = text.chars().map(|c| if options.replace_whitespace && is_gap(c) { ' ' } else { c }).collect();
    let mut pending = chunks(&text, options.break_on_hyphens);
    pending.reverse();
    let is_blank = |chunk: &mut &[char]| chunk.iter().copied().all(is_space);
    let mut lines = Vec::new();
    while !pending.is_empty() {
        let indent = if lines.is_empty() { options.initial_indent } else { options.subsequent_indent };
        if !lines.is_empty() {
            pending.pop_if(is_blank);
        }
        let mut line = take_line(&mut pending, options.width.saturating_sub(indent.chars().count()), options);
        line.pop_if(is_blank);
        if !line.is_empty() {
            lines.push(indent.chars().chain(line.concat()).collect());
        }
    }
    Ok(lines)
}

/// Takes the chunks of one line from the end of `pending`.
fn take_line<'t>(pending: &mut Vec<&'t [char]>, width: usize, options: &Options<'_>) -> Vec<&'t [char]> {
    let (mut line, mut room) = (Vec::new(), width);
    while let Some(chunk) = pending.pop_if(|chunk| chunk.len() <= room) {
        room -= chunk.len();
        line.push(chunk);
    }
    match pending.pop_if(|chunk| chunk.len() > width) {
        Some(long) if options.break_long_words => {
            let room = if width == 0 { 1 } else { room };
            let hyphen = long[..room].iter().rposition(|c| *c == '-');
            let hyphen = hyphen.filter(|at| options.break_on_hyphens && long[..*at].iter().any(|c| *c != '-'));
            let (head, tail) = long.split_at(hyphen.map_or(room, |at| at + 1));
            line.push(head);
            pending.extend((!tail.is_empty()).then_some(tail));
        }
        Some(long) if line.is_empty() => line.push(long),
        too_long => pending.extend(too_long),
    }
    line
}

/// Only ASCII whitespace separates words, so a no-break space does its job.
fn is_gap(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}

/// Words and gaps. With `at_hyphens`, words also end after a hyphen and on both sides of a dash.
fn chunks(text: &[char], at_hyphens: bool) -> Vec<&[char]> {
    let mut chunks = Vec::new();
    for mut run in text.chunk_by(|left, right| is_gap(*left) == is_gap(*right)) {
        let whole = run;
        while !run.is_empty() {
            let start = whole.len() - run.len();
            let length = if at_hyphens { part_end(whole, start) - start } else { run.len() };
            chunks.push(&run[..length]);
            run = &run[length..];
        }
    }
    chunks
}

fn part_end(word: &[char], start: usize) -> usize {
    let is =
        |index: Option<usize>, test: &dyn Fn(char) -> bool| index.and_then(|at| word.get(at)).is_some_and(|c| test(*c));
    // In a shape, `a` is any letter.
    let has_shape = |from: Option<usize>, shape: &str| {
        shape.chars().enumerate().all(|(offset, wanted)| {
            is(from.map(|from| from + offset), &|c| {
                if wanted == 'a' { is_word(c) && !is_decimal(c) } else { c == wanted }
            })
        })
    };
    let dash_end = |at: usize| {
        if !is(at.checked_sub(1), &|c| is_word(c) || "!\"'&.,?".contains(c)) {
            return None;
        }
        let end = at + word[at..].iter().take_while(|c| **c == '-').count();
        (end >= at + 2 && is(Some(end), &is_word)).then_some(end)
    };
    let end_at = |at: usize| {
        let joins = has_shape(at.checked_sub(2), "aa-") || has_shape(at.checked_sub(3), "a-a-");
        let continues = has_shape(Some(at), "-aa") || has_shape(Some(at), "-a-a");
        if joins && continues { Some(at + 1) } else { dash_end(at).map(|_| at) }
    };
    dash_end(start)
        .or_else(|| (start + 1..word.len()).filter(|at| word[*at] == '-').find_map(end_at))
        .unwrap_or(word.len())
}

/// Removes the indent that all lines share, and empties lines that hold only spaces and tabs.
pub fn dedent(text: &str) -> String {
    let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let lines = text.split('\n').map(|line| if indent_of(line) == line.len() { "" } else { line });
    let mut filled = lines.clone().filter(|line| !line.is_empty());
    let first = filled.next().unwrap_or_default();
    let shared = filled.map(|line| line.bytes().zip(first.bytes()).take_while(|(left, right)| left == right).count());
    let margin = shared.fold(indent_of(first), usize::min);
    lines.map(|line| line.get(margin..).unwrap_or_default()).collect::<Vec<_>>().join("\n")
}
