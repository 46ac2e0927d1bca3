"""A file as the text that the reader sees. Evidence counts characters of this text."""

import re
from typing import cast

from bs4 import BeautifulSoup

from dertrust.errors import RefusedError
from dertrust.inputs.files import InputFile
from dertrust.inputs.json_tables import check_nesting, is_json
from dertrust.inputs.limits import MAX_DOCUMENT_BYTES, MAX_LINE_BYTES, check_size
from dertrust.inputs.text import check_is_text, decode

_MIME_HEADER = re.compile(r"(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?(?i:mime-version|content-type): ")
_SHOWN_HEADERS = ("From", "Date", "Subject")
_HTML_BLOCKS = ("p", "div", "tr", "li", "br", "table", "h1", "h2", "h3", "h4", "h5", "h6", "dd")


def document_text(file: InputFile) -> str:
    with file.open() as stream:
        data = stream.read(MAX_DOCUMENT_BYTES + 1)
    check_size("as one document, its size", len(data), MAX_DOCUMENT_BYTES)
    return as_document(file, data, decode(data))


def as_document(file: InputFile, data: bytes, text: str) -> str:
    """`text`, which is `data` decoded, with the wrapping of an email or web page taken off."""
    check_is_text(text)
    if len(text) > MAX_LINE_BYTES and not is_json(text):
        longest = max(map(len, text.splitlines()))
        check_size("the length of a line", longest, MAX_LINE_BYTES, "check that it is a log")
    suffix = file.suffix
    if is_json(text):
        check_nesting(text)
    elif suffix in (".html", ".htm"):
        return _html_text(text)
    elif suffix == ".eml" or _MIME_HEADER.match(text):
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
                sections.append(_html_text(content) if kind == "text/html" else content)
    except RecursionError as error:
        raise RefusedError("the email's parts are nested too deeply") from error
    return "\n\n".join(filter(None, sections))


def _html_text(html: str) -> str:
    """One line for each paragraph or table row, with bars between the cells."""
    page = BeautifulSoup(html, "html.parser")
    for hidden in page(("head", "script", "style")):
        hidden.extract()
    for string in page.find_all(string=True):
        if not string.find_parent("pre"):
            string.replace_with(type(string)(re.sub(r"\s+", " ", string)))
    for cell in page(("td", "th")):
        for block in cell(_HTML_BLOCKS) if not cell.find("table") else ():
            block.name = "span"
        if cell.find_next_sibling(("td", "th")):
            cell.append(" | ")
    for block in page(_HTML_BLOCKS):
        block.insert_after("\n")
    return "\n".join(filter(None, map(str.strip, page.get_text().splitlines())))
