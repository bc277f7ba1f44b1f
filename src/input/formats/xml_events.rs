//! Reads an XML file as owned events, with line numbers and a limit on the size of a row.

use std::io::{self, BufRead, Read, Take};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use quick_xml::events::{BytesStart, Event};

use super::decoding::{TextStream, make_encoding_error, open_encoded_text, open_text};
use super::{MAX_ROW_BYTES, ROW_TOO_LONG_MESSAGE};
use crate::input::Dialect;
use crate::util::error::{Error, InFile, Result};

const MAX_DECLARATION_BYTES: u64 = 256;

/// The local name and value of each XML attribute of an element.
pub type Attributes = Vec<(String, String)>;
/// The limit of the `Take` is reset for each row, to enforce `MAX_ROW_BYTES`.
type XmlReader = quick_xml::Reader<Take<LineCounter>>;

/// An XML event with owned, unescaped contents. Tags are local names.
pub enum XmlEvent {
    Start(String, Attributes),
    Text(String),
    End(String),
    Eof,
}

pub struct EventReader {
    pub path: PathBuf,
    xml_reader: XmlReader,
    /// The number of open elements. If it is not 0 at the end, the file is truncated.
    pub depth: usize,
}

impl EventReader {
    /// An encoding in `dialect` overrides the one that the file declares.
    pub fn open(path: &Path, dialect: &Dialect) -> Result<Self> {
        let mut stream = open_text(path, dialect)?;
        let mut start = Vec::new();
        stream
            .by_ref()
            .take(MAX_DECLARATION_BYTES)
            .read_to_end(&mut start)
            .in_file(path)?;
        if dialect.find_encoding(path).is_none()
            && let Some(encoding) = find_declared_encoding(&start)
        {
            // A declaration that could be read as ASCII is not UTF-16, whatever it says.
            stream = open_encoded_text(path, Some(encoding.output_encoding()))?;
        } else {
            stream = Box::new(io::Cursor::new(start).chain(stream));
        }
        let stream = LineCounter {
            stream,
            line_number: 1,
        };
        let mut xml_reader = quick_xml::Reader::from_reader(stream.take(MAX_ROW_BYTES as u64));
        xml_reader.config_mut().expand_empty_elements = true;
        Ok(Self {
            path: path.into(),
            xml_reader,
            depth: 0,
        })
    }

    pub fn line_number(&self) -> u64 {
        self.xml_reader.get_ref().get_ref().line_number
    }

    pub fn reset_row_limit(&mut self) {
        self.xml_reader.get_mut().set_limit(MAX_ROW_BYTES as u64);
    }

    pub fn read_event(&mut self) -> Result<XmlEvent> {
        let result = parse_event(&mut self.xml_reader);
        let line_number = self.line_number();
        let make_error = |cause: &str| Error::row(&self.path, line_number, cause);
        if self.xml_reader.get_ref().limit() == 0 {
            return Err(make_error(ROW_TOO_LONG_MESSAGE));
        }
        let event = result.map_err(|cause| match cause {
            quick_xml::Error::Encoding(_) => make_encoding_error(&self.path, line_number),
            cause => make_error(&format!("this is not well-formed XML: {cause}")),
        })?;
        match event {
            XmlEvent::Eof if self.depth > 0 => {
                return Err(make_error("the file is truncated; export it again"));
            }
            XmlEvent::Start(..) => self.depth += 1,
            XmlEvent::End(_) => self.depth -= 1,
            XmlEvent::Text(_) | XmlEvent::Eof => {}
        }
        Ok(event)
    }

    /// Reads to the end of the element that has just started, and returns all text inside it.
    pub fn read_element_text(&mut self) -> Result<String> {
        let element_depth = self.depth;
        let mut element_text = String::new();
        while self.depth >= element_depth {
            if let XmlEvent::Text(text) = self.read_event()? {
                element_text += &text;
            }
        }
        Ok(element_text)
    }
}

fn find_declared_encoding(start: &[u8]) -> Option<&'static Encoding> {
    let end = memchr::memmem::find(start, b"?>")?;
    match quick_xml::Reader::from_reader(&start[..end + 2])
        .read_event()
        .ok()?
    {
        Event::Decl(declaration) => Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()),
        _ => None,
    }
}

/// Comments, declarations and processing instructions are returned as empty text.
fn parse_event(xml_reader: &mut XmlReader) -> quick_xml::Result<XmlEvent> {
    Ok(match xml_reader.read_event_into(&mut Vec::new())? {
        Event::Start(tag) => XmlEvent::Start(copy_name(tag.local_name()), parse_attributes(&tag)?),
        Event::End(tag) => XmlEvent::End(copy_name(tag.local_name())),
        Event::Text(text) => XmlEvent::Text(text.xml10_content().into()),
        Event::CData(text) => XmlEvent::Text(text.xml10_content().into()),
        Event::GeneralRef(entity) => {
            let reference = format!("&{};", entity.xml10_content());
            XmlEvent::Text(quick_xml::escape::unescape(&reference)?.into())
        }
        Event::Eof => XmlEvent::Eof,
        _ => XmlEvent::Text(String::new()),
    })
}

fn copy_name(name: quick_xml::name::LocalName) -> String {
    name.as_ref().into()
}

fn parse_attributes(tag: &BytesStart) -> quick_xml::Result<Attributes> {
    tag.attributes()
        .map(|attribute| {
            let attribute = attribute.map_err(quick_xml::Error::InvalidAttr)?;
            let value = attribute.normalized_value(quick_xml::XmlVersion::Implicit1_0)?;
            Ok((copy_name(attribute.key.local_name()), value.into()))
        })
        .collect()
}

pub fn find_attribute<'a>(attributes: &'a Attributes, name: &str) -> Option<&'a str> {
    attributes
        .iter()
        .find(|(attribute_name, _)| attribute_name == name)
        .map(|(_, value)| value.as_str())
}

/// Tracks the line number of the next byte that `stream` returns.
struct LineCounter {
    stream: TextStream,
    line_number: u64,
}

impl Read for LineCounter {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.fill_buf()?.read(output)?;
        self.consume(byte_count);
        Ok(byte_count)
    }
}

impl BufRead for LineCounter {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.stream.fill_buf()
    }

    fn consume(&mut self, byte_count: usize) {
        let buffer = self.stream.fill_buf().unwrap_or_default();
        let consumed_bytes = buffer.iter().take(byte_count);
        self.line_number += consumed_bytes.filter(|&&byte| byte == b'\n').count() as u64;
        self.stream.consume(byte_count);
    }
}
