use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use libyaml_rs as sys;
use rocksalt_diagnostic::Source;

use super::c_text;
use crate::{Error, ErrorKind};

/// What is written before a node: `&anchor` and `!tag`.
pub(crate) struct Properties {
    pub anchor: Option<String>,
    pub tag: Option<String>,
}

pub(crate) enum Event {
    DocumentStart,
    Alias(String),
    /// With `implicit`, the text decides the type.
    Scalar {
        properties: Properties,
        text: Arc<str>,
        implicit: bool,
    },
    SequenceStart(Properties),
    MappingStart(Properties),
    /// Closes a sequence, mapping or document.
    End,
    StreamEnd,
}

pub(crate) struct Parser<'a> {
    /// Not a `Box`, because the parser points at itself.
    raw: NonNull<sys::yaml_parser_t>,
    source: &'a Arc<Source>,
    /// The length of a byte order mark, which libyaml would leave out of its offsets.
    skipped: usize,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        let text = source.text().strip_prefix('\u{feff}').unwrap_or(source.text());
        let raw = NonNull::from(Box::leak(Box::<sys::yaml_parser_t>::new_uninit())).cast();
        // SAFETY: `raw` is allocated, initialising cannot fail, and the parser does not outlive `text`.
        unsafe {
            let _ = sys::yaml_parser_initialize(raw.as_ptr());
            sys::yaml_parser_set_encoding(raw.as_ptr(), sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(raw.as_ptr(), text.as_ptr(), text.len() as u64);
        }
        Self { raw, source, skipped: source.text().len() - text.len() }
    }

    /// The next event, and the bytes of the source that it covers.
    pub fn next(&mut self) -> Result<(Event, Range<usize>), Error> {
        let mut raw = MaybeUninit::<sys::yaml_event_t>::uninit();
        // SAFETY: the parser is initialised. On success so is the event, which is copied and then freed once.
        let (event, bytes) = unsafe {
            if !sys::yaml_parser_parse(self.raw.as_ptr(), raw.as_mut_ptr()).ok {
                return Err(self.error());
            }
            let raw = raw.assume_init_mut();
            let copied = (copy(raw), self.offset(raw.start_mark.index)..self.offset(raw.end_mark.index));
            sys::yaml_event_delete(raw);
            copied
        };
        event.map_or_else(|| self.next(), |event| Ok((event, bytes)))
    }

    fn offset(&self, index: u64) -> usize {
        self.skipped + index as usize
    }

    fn error(&self) -> Error {
        // SAFETY: the parser is initialised, and its messages are null or static strings.
        let (state, problem, context) = unsafe {
            let state = &**self.raw.as_ref();
            (state, c_text(state.problem.cast()), c_text(state.context.cast()))
        };
        let (kind, at) = match state.error {
            sys::YAML_READER_ERROR => (ErrorKind::Reader, state.problem_offset),
            sys::YAML_SCANNER_ERROR => (ErrorKind::Scanner, state.problem_mark.index),
            _ => (ErrorKind::Parser, state.problem_mark.index),
        };
        let point = |index| self.source.span(self.offset(index)..self.offset(index));
        // Salt's libyaml has this spelling, and it is the first line of Salt's error.
        let mut problem = problem.unwrap_or_default().replace("hexadecimal", "hexdecimal");
        if kind == ErrorKind::Reader {
            problem = format!("unacceptable character #x{:04x}: {problem}", state.problem_value);
        }
        let error = Error::new(kind, problem).at(point(at));
        match context {
            Some(context) => error.within(context, point(state.context_mark.index)),
            None => error,
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` allocated and initialised the parser, and nothing uses it after this.
        unsafe {
            sys::yaml_parser_delete(self.raw.as_ptr());
            drop(Box::from_raw(self.raw.as_ptr().cast::<MaybeUninit<sys::yaml_parser_t>>()));
        }
    }
}

/// Gives nothing for the start of the stream.
///
/// # Safety
/// `raw` is as the parser filled it in.
unsafe fn copy(raw: &sys::yaml_event_t) -> Option<Event> {
    // SAFETY: the event's type says which member of the union is set, and its strings live until it is deleted.
    unsafe {
        let owned = |text: *mut u8| c_text(text).map(Cow::into_owned);
        let properties = |anchor, tag| Properties { anchor: owned(anchor), tag: owned(tag) };
        Some(match raw.type_ {
            sys::YAML_STREAM_START_EVENT => return None,
            sys::YAML_DOCUMENT_START_EVENT => Event::DocumentStart,
            sys::YAML_ALIAS_EVENT => Event::Alias(owned(raw.data.alias.anchor).unwrap_or_default()),
            sys::YAML_SCALAR_EVENT => {
                let scalar = raw.data.scalar;
                let text = String::from_utf8_lossy(std::slice::from_raw_parts(scalar.value, scalar.length as usize));
                let properties = properties(scalar.anchor, scalar.tag);
                Event::Scalar { properties, text: text.into(), implicit: scalar.plain_implicit }
            }
            sys::YAML_SEQUENCE_START_EVENT => {
                Event::SequenceStart(properties(raw.data.sequence_start.anchor, raw.data.sequence_start.tag))
            }
            sys::YAML_MAPPING_START_EVENT => {
                Event::MappingStart(properties(raw.data.mapping_start.anchor, raw.data.mapping_start.tag))
            }
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT | sys::YAML_DOCUMENT_END_EVENT => Event::End,
            _ => Event::StreamEnd,
        })
    }
}
