//! Unified diffs with the hunks that Python finds, which are not always the shortest.

use std::collections::HashMap;
use std::ops::Range;

/// `"".join(unified_diff(old, new, old_name, new_name, n=context))`. The lines keep their own endings.
pub fn unified_diff<T: AsRef<str>>(old: &[T], new: &[T], old_name: &str, new_name: &str, context: usize) -> String {
    unified_diff_lines(old, new, (old_name, new_name), context, "\n").concat()
}

/// The diff's lines. `lineterm` ends those that the diff itself adds.
pub fn unified_diff_lines<T: AsRef<str>>(
    old: &[T],
    new: &[T],
    (old_name, new_name): (&str, &str),
    context: usize,
    lineterm: &str,
) -> Vec<String> {
    let edits = edits(old, new);
    if edits.is_empty() {
        return Vec::new();
    }
    let marked = |mark: char| move |line: &T| format!("{mark}{}", line.as_ref());
    let mut out = vec![format!("--- {old_name}{lineterm}"), format!("+++ {new_name}{lineterm}")];
    for hunk in edits.chunk_by(|before, after| after.old.start - before.old.end <= context.saturating_mul(2)) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let (lead, trail) = (context.min(first.old.start), context.min(old.len() - last.old.end));
        let extent = |first: &Range<usize>, last: &Range<usize>| line_range(first.start - lead..last.end + trail);
        out.push(format!("@@ -{} +{} @@{lineterm}", extent(&first.old, &last.old), extent(&first.new, &last.new)));
        let mut shown = first.old.start - lead;
        for edit in hunk {
            out.extend(old[shown..edit.old.start].iter().map(marked(' ')));
            out.extend(old[edit.old.clone()].iter().map(marked('-')));
            out.extend(new[edit.new.clone()].iter().map(marked('+')));
            shown = edit.old.end;
        }
        out.extend(old[shown..shown + trail].iter().map(marked(' ')));
    }
    out
}

fn line_range(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

/// Lines of the old text, and lines of the new one.
#[derive(Clone)]
struct Stretch {
    old: Range<usize>,
    new: Range<usize>,
}

/// What is left, in order, once the longest shared run is taken out of each stretch again and again.
fn edits<T: AsRef<str>>(old: &[T], new: &[T]) -> Vec<Stretch> {
    let mut matcher = Matcher::new(old, new);
    let mut pending = vec![Stretch { old: 0..old.len(), new: 0..new.len() }];
    let mut edits = Vec::new();
    while let Some(stretch) = pending.pop() {
        if stretch.old.is_empty() && stretch.new.is_empty() {
            continue;
        }
        let shared = matcher.longest_run(&stretch);
        if shared.old.is_empty() {
            edits.push(stretch);
        } else {
            pending.push(Stretch { old: shared.old.end..stretch.old.end, new: shared.new.end..stretch.new.end });
            pending
                .push(Stretch { old: stretch.old.start..shared.old.start, new: stretch.new.start..shared.new.start });
        }
    }
    edits
}

/// Equal lines have the same number here.
struct Matcher {
    old: Vec<usize>,
    new: Vec<usize>,
    /// Where each line is in the new text. Lines that are very common in a long text are left out.
    places: Vec<Vec<usize>>,
    /// For each new line: the turn in which a run last ended just before it, and that run's length.
    runs: Vec<(usize, usize)>,
    turn: usize,
}

impl Matcher {
    fn new<'t, T: AsRef<str>>(old: &'t [T], new: &'t [T]) -> Self {
        let mut numbers = HashMap::with_capacity(old.len());
        let mut number = |line: &'t T| {
            let unused = numbers.len();
            *numbers.entry(line.as_ref()).or_insert(unused)
        };
        let [old, new] = [old, new].map(|lines| lines.iter().map(&mut number).collect::<Vec<_>>());
        let mut places = vec![Vec::new(); numbers.len()];
        for (place, line) in new.iter().enumerate() {
            places[*line].push(place);
        }
        if new.len() >= 200 {
            places.iter_mut().filter(|places| places.len() > new.len() / 100 + 1).for_each(Vec::clear);
        }
        Self { runs: vec![(0, 0); new.len() + 1], old, new, places, turn: 0 }
    }

    /// The earliest of the longest runs, then widened over the common lines around it.
    fn longest_run(&mut self, within: &Stretch) -> Stretch {
        let (mut old_end, mut new_end, mut longest) = (within.old.start, within.new.start, 0);
        self.turn += 1;
        for row in within.old.clone() {
            self.turn += 1;
            let places = &self.places[self.old[row]];
            let [from, to] = [within.new.start, within.new.end].map(|edge| places.partition_point(|at| *at < edge));
            // Backwards, so that this turn does not overwrite what the last one left.
            for &place in places[from..to].iter().rev() {
                let (turn, before) = self.runs[place];
                let length = if turn + 1 == self.turn { before + 1 } else { 1 };
                self.runs[place + 1] = (self.turn, length);
                if length > longest || (length == longest && old_end == row + 1) {
                    (old_end, new_end, longest) = (row + 1, place + 1, length);
                }
            }
        }
        let (old_start, new_start) = (old_end - longest, new_end - longest);
        let same = |(old, new): &(usize, usize)| self.old[*old] == self.new[*new];
        let back =
            (within.old.start..old_start).rev().zip((within.new.start..new_start).rev()).take_while(same).count();
        let ahead = (old_end..within.old.end).zip(new_end..within.new.end).take_while(same).count();
        Stretch { old: old_start - back..old_end + ahead, new: new_start - back..new_end + ahead }
    }
}
