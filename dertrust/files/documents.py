"""A file as the text that the reader sees. Evidence counts characters of this text."""

import re
from typing import cast

from dertrust.errors import RefusedError
from dertrust.files.finding import InputFile
from dertrust.files.html_text import html_text
from dertrust.files.json_tables import check_nesting, is_json
from dertrust.files.limits import MAX_DOCUMENT_BYTES, MAX_LINE_BYTES, check_line_length, check_size
from dertrust.files.text import check_is_text, decode

_MIME_HEADER = re.compile(r"(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?(?i:mime-version|content-type): ")
_SHOWN_HEADERS = ("From", "Date", "Subject")


def document_text(file: InputFile) -> str:
    data = file.read(MAX_DOCUMENT_BYTES + 1)
    check_size("as one document, its size", len(data), MAX_DOCUMENT_BYTES)
    return as_document(file, data, decode(data))


def as_document(file: InputFile, data: bytes, text: str) -> str:
    """`text`, which is `data` decoded, with the wrapping of an email or web page taken off."""
    check_is_text(text)
    if is_json(text):
        check_nesting(text)
        return text
    if len(text) > MAX_LINE_BYTES:
        check_line_length(max(map(len, text.splitlines())))
    suffix = file.suffix
    if suffix in (".html", ".htm"):
        return html_text(text)
    if suffix == ".eml" or _MIME_HEADER.match(text):
        return _email_text(data, text)
    return text


def _email_text(data: bytes, text: str) -> str:
    """The main headers, the body and any attached text; or the text itself if it is that plain."""
    import email
    import email.policy

    try:
        message = email.message_from_bytes(data, policy=email.policy.default)
        transfer = message.get("Content-Transfer-Encoding", "").lower()
        wrapped = transfer in ("base64", "quoted-printable") or "Received" in message
        if not wrapped and message.get_content_type() == "text/plain":
            return text
        body = message.get_body(("plain", "html"))
        sections = ["\n".join(f"{key}: {message[key]}" for key in _SHOWN_HEADERS if key in message)]
        for part in message.walk():
            kind = part.get_content_type()
            is_text = kind.startswith("text/") or kind in ("application/json", "application/xml")
            if part is body or (is_text and part.get_filename()):
                payload = cast(bytes, part.get_payload(decode=True))
                content = decode(payload, part.get_content_charset())
                sections.append(html_text(content) if kind == "text/html" else content)
    except RecursionError as error:
        raise RefusedError("the email's parts are nested too deeply") from error
    return "\n\n".join(filter(None, sections))
