//! The text, images and files of one message, as either API spells them. Pure.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::ask::{Document, Image, Message};
use crate::server::body::Field;
use crate::server::refusal::Refusal;

const MAX_TITLE_CHARACTERS: usize = 200;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub fn read(content: &Field) -> Result<Message, Refusal> {
    if let Some(text) = content.value.as_str() {
        return Ok(Message::user(text));
    }
    let mut message = Message::user("");
    for part in content.items().map_err(|_| content.wrong("must be a string or a list"))? {
        match part.get("type").required_text()? {
            kind @ ("text" | "input_text" | "output_text" | "refusal") => {
                let field = part.get(if kind == "refusal" { kind } else { "text" });
                let text = field.text()?.ok_or_else(|| field.wrong("is missing"))?;
                add_text(&mut message.text, text);
            }
            "image_url" | "input_image" => message.images.push(image(&part)?),
            "file" => add_file(&mut message, &part.get("file"))?,
            "input_file" => add_file(&mut message, &part)?,
            _ => return Err(part.get("type").wrong("must be that of a text, an image or a file")),
        }
    }
    Ok(message)
}

pub fn add_text(text: &mut String, more: &str) {
    if !more.trim().is_empty() {
        *text += if text.is_empty() { "" } else { "\n\n" };
        *text += more;
    }
}

pub fn append(message: &mut Message, mut more: Message) {
    add_text(&mut message.text, &more.text);
    message.images.append(&mut more.images);
    message.documents.append(&mut more.documents);
}

fn image(part: &Field) -> Result<Image, Refusal> {
    refuse_references(part, "image_url")?;
    let image = part.get("image_url");
    let url = if image.value.is_string() { image } else { image.get("url") };
    let data = inline_data(url.required_text()?).ok_or_else(|| {
        url.wrong("the server fetches nothing; send data:image/png;base64,DATA instead")
    })?;
    Image::new(decode(data, &url)?).map_err(|error| url.wrong(error))
}

/// By its contents, since clients often give every file one media type.
fn add_file(message: &mut Message, file: &Field) -> Result<(), Refusal> {
    refuse_references(file, "file_data")?;
    let name = file.get("filename").text()?.filter(|name| !name.trim().is_empty());
    let title = name.map(|name| name.chars().take(MAX_TITLE_CHARACTERS).collect());
    let field = file.get("file_data");
    let given = field.required_text()?;
    let bytes = decode(inline_data(given).unwrap_or(given), &field)?;
    if bytes.starts_with(b"%PDF-") {
        message.documents.push(Document::Pdf { title, bytes: bytes.into() });
        return Ok(());
    }
    let text = crate::text::decode(&bytes);
    if text.contains('\0') {
        return Err(field.wrong("must hold a PDF or text"));
    }
    if text.trim().is_empty() {
        return Err(field.wrong("holds an empty file"));
    }
    message.documents.push(Document::Text { title, text });
    Ok(())
}

fn refuse_references(part: &Field, instead: &str) -> Result<(), Refusal> {
    match ["file_id", "file_url"].map(|name| part.get(name)).into_iter().find(Field::is_given) {
        Some(field) => Err(field.wrong(format_args!(
            "the server keeps and fetches no files; send the contents in {instead}"
        ))),
        None => Ok(()),
    }
}

fn inline_data(url: &str) -> Option<&str> {
    Some(url.strip_prefix("data:")?.split_once(";base64,")?.1)
}

fn decode(data: &str, field: &Field) -> Result<Vec<u8>, Refusal> {
    let data: Vec<_> = data.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    BASE64.decode(data).map_err(|_| field.wrong("is not valid base64"))
}
