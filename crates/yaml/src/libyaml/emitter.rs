use std::ffi::{CString, c_void};
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use libyaml_rs as sys;

use super::astral::AstralEscapes;
use super::c_text;
use crate::{DumpOptions, Error, LineBreak, ScalarStyle};

pub(crate) struct Scalar<'a> {
    pub tag: Option<String>,
    pub text: &'a str,
    /// Whether the tag can be left out if the text is written plain.
    pub plain_implicit: bool,
    /// Whether the tag can be left out if the text is quoted.
    pub quoted_implicit: bool,
    pub style: ScalarStyle,
}

pub(crate) struct Collection {
    pub is_mapping: bool,
    pub anchor: Option<String>,
    pub tag: String,
    /// Whether the tag can be left out.
    pub implicit: bool,
    pub flow: bool,
}

struct State {
    raw: MaybeUninit<sys::yaml_emitter_t>,
    output: Vec<u8>,
}

/// Writes one document.
pub(crate) struct Emitter {
    /// Not a `Box`, because libyaml keeps a pointer to the output.
    state: NonNull<State>,
    astral: AstralEscapes,
}

impl Emitter {
    pub fn start(options: &DumpOptions) -> Result<Self, Error> {
        let state = Box::new(State { raw: MaybeUninit::uninit(), output: Vec::new() });
        let mut emitter = Self { state: NonNull::from(Box::leak(state)), astral: AstralEscapes::default() };
        let line_break = match options.line_break {
            LineBreak::Lf => sys::YAML_LN_BREAK,
            LineBreak::Cr => sys::YAML_CR_BREAK,
            LineBreak::CrLf => sys::YAML_CRLN_BREAK,
        };
        let raw = emitter.raw();
        // SAFETY: `raw` is allocated, initialising cannot fail, and the output lives as long as the emitter.
        unsafe {
            let _ = sys::yaml_emitter_initialize(raw);
            sys::yaml_emitter_set_output(raw, append, (&raw mut (*emitter.state.as_ptr()).output).cast());
            sys::yaml_emitter_set_canonical(raw, options.canonical);
            sys::yaml_emitter_set_indent(raw, options.indent);
            sys::yaml_emitter_set_width(raw, options.width);
            sys::yaml_emitter_set_unicode(raw, options.allow_unicode);
            sys::yaml_emitter_set_break(raw, line_break);
        }
        // SAFETY: `event` is writable.
        emitter.emit(|event| unsafe { sys::yaml_stream_start_event_initialize(event, sys::YAML_UTF8_ENCODING).ok })?;
        // SAFETY: `event` is writable, a version is two integers, for which zero is valid, and libyaml copies it.
        emitter.emit(|event| unsafe {
            let mut version: sys::yaml_version_directive_t = std::mem::zeroed();
            (version.major, version.minor) = options.version.unwrap_or_default();
            let version = if options.version.is_some() { &raw mut version } else { ptr::null_mut() };
            let no_tags = ptr::null_mut();
            sys::yaml_document_start_event_initialize(event, version, no_tags, no_tags, !options.explicit_start).ok
        })?;
        Ok(emitter)
    }

    pub fn finish(mut self, explicit_end: bool) -> Result<String, Error> {
        // SAFETY: `event` is writable.
        self.emit(|event| unsafe { sys::yaml_document_end_event_initialize(event, !explicit_end).ok })?;
        // SAFETY: `event` is writable.
        self.emit(|event| unsafe { sys::yaml_stream_end_event_initialize(event).ok })?;
        // SAFETY: the state is alive, and libyaml is not running.
        let output = std::mem::take(unsafe { &mut (*self.state.as_ptr()).output });
        Ok(self.astral.restore(String::from_utf8(output).map_err(|error| Error::dump(error.to_string()))?))
    }

    pub fn alias(&mut self, anchor: String) -> Result<(), Error> {
        let anchor = c_name(Some(anchor));
        // SAFETY: `event` is writable, and libyaml copies the name.
        self.emit(|event| anchor.is_some() && unsafe { sys::yaml_alias_event_initialize(event, pointer(&anchor)).ok })
    }

    pub fn scalar(&mut self, scalar: Scalar) -> Result<(), Error> {
        let Scalar { tag, text, plain_implicit: plain, quoted_implicit: quoted, style } = scalar;
        let text = self.astral.hide(text);
        // libyaml counts columns in an `i32`, and an escape takes several.
        let length = i32::try_from(text.len()).ok().filter(|length| *length < i32::MAX / 8);
        let length = length.ok_or_else(|| Error::dump("a string is too long to dump as YAML"))?;
        let style = match style {
            ScalarStyle::Plain => sys::YAML_PLAIN_SCALAR_STYLE,
            ScalarStyle::SingleQuoted => sys::YAML_SINGLE_QUOTED_SCALAR_STYLE,
            ScalarStyle::DoubleQuoted => sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE,
            ScalarStyle::Literal => sys::YAML_LITERAL_SCALAR_STYLE,
            ScalarStyle::Folded => sys::YAML_FOLDED_SCALAR_STYLE,
        };
        let (tag, text) = (c_name(tag), text.as_ptr());
        // SAFETY: `event` is writable, `text` has `length` bytes, and libyaml copies both strings.
        self.emit(|event| unsafe {
            sys::yaml_scalar_event_initialize(event, ptr::null(), pointer(&tag), text, length, plain, quoted, style).ok
        })
    }

    pub fn open(&mut self, collection: Collection) -> Result<(), Error> {
        let Collection { is_mapping, anchor, tag, implicit, flow } = collection;
        let names = (c_name(anchor), c_name(Some(tag)));
        let (anchor, tag) = (pointer(&names.0), pointer(&names.1));
        // SAFETY: `event` is writable, and libyaml copies both names.
        self.emit(|event| unsafe {
            if is_mapping {
                let style = if flow { sys::YAML_FLOW_MAPPING_STYLE } else { sys::YAML_BLOCK_MAPPING_STYLE };
                sys::yaml_mapping_start_event_initialize(event, anchor, tag, implicit, style).ok
            } else {
                let style = if flow { sys::YAML_FLOW_SEQUENCE_STYLE } else { sys::YAML_BLOCK_SEQUENCE_STYLE };
                sys::yaml_sequence_start_event_initialize(event, anchor, tag, implicit, style).ok
            }
        })
    }

    pub fn close(&mut self, is_mapping: bool) -> Result<(), Error> {
        let end =
            if is_mapping { sys::yaml_mapping_end_event_initialize } else { sys::yaml_sequence_end_event_initialize };
        // SAFETY: `event` is writable.
        self.emit(|event| unsafe { end(event).ok })
    }

    fn raw(&self) -> *mut sys::yaml_emitter_t {
        // SAFETY: the state is alive.
        unsafe { (&raw mut (*self.state.as_ptr()).raw).cast() }
    }

    /// `fill` says whether it has initialised the event.
    fn emit(&mut self, fill: impl FnOnce(*mut sys::yaml_event_t) -> bool) -> Result<(), Error> {
        let mut event = MaybeUninit::uninit();
        // SAFETY: the emitter and the event are initialised, and the emitter takes the event over even if it fails.
        if fill(event.as_mut_ptr()) && unsafe { sys::yaml_emitter_emit(self.raw(), event.as_mut_ptr()).ok } {
            return Ok(());
        }
        // SAFETY: the emitter is initialised, and its message is null or a static string.
        let problem = unsafe { c_text((&*self.raw()).problem.cast()) };
        Err(Error::dump(problem.unwrap_or("libyaml refused an event".into())))
    }
}

impl Drop for Emitter {
    fn drop(&mut self) {
        // SAFETY: `start` allocated and initialised the emitter, and nothing uses it after this.
        unsafe {
            sys::yaml_emitter_delete(self.raw());
            drop(Box::from_raw(self.state.as_ptr()));
        }
    }
}

fn c_name(name: Option<String>) -> Option<CString> {
    CString::new(name?).ok()
}

fn pointer(name: &Option<CString>) -> *const u8 {
    name.as_ref().map_or(ptr::null(), |name| name.as_ptr().cast())
}

/// # Safety
/// `output` points at a `Vec<u8>` that nothing else is using, and `bytes` at `length` bytes.
unsafe fn append(output: *mut c_void, bytes: *mut u8, length: u64) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { (*output.cast::<Vec<u8>>()).extend_from_slice(std::slice::from_raw_parts(bytes, length as usize)) };
    1
}
