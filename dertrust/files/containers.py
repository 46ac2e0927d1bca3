"""Zip archives and emails: files that hold other files."""

import base64
import codecs
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, NamedTuple, cast

from dertrust.errors import RefusedError
from dertrust.files import limits
from dertrust.files.documents import html_text
from dertrust.files.finding import ZIP_ERRORS, InputFile, is_clutter, library_errors
from dertrust.files.text import decode
from dertrust.files.workbooks import ZIP_MAGIC, is_workbook

if TYPE_CHECKING:
    from email.message import Message

BODY = "body"

_MIME_HEADER = re.compile(r"(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?(?i:mime-version|content-type): ")
_MAILBOX_LINE = r"(?m)^From \S+ .*\d{4}\r?\n(?=[\w-]+:)"
_MAILBOX = re.compile(_MAILBOX_LINE)
_SHOWN_HEADERS = ("From", "Date", "Subject")
# The standard library parses headers as they are asked for, and fails on odd ones in many ways.
_EMAIL_ERRORS = (ValueError, LookupError, AttributeError, TypeError, RecursionError)


@dataclass(frozen=True, slots=True)
class Member(InputFile):
    """A file inside another. Its `source` is the other's, then its own path."""

    data: bytes
    # Why it cannot be read. Opening it then refuses it.
    fault: str | None = None

    def open_stored(self) -> IO[bytes]:
        if self.fault:
            raise RefusedError(self.fault)
        return io.BytesIO(self.data)


class Container(NamedTuple):
    members: Iterator[Member]
    # Of an email: its main headers and its body.
    cover: str | None = None


class Unpacker:
    """Opens one file and all that is nested in it, within limits that they share."""

    def __init__(self, file: InputFile) -> None:
        self._most_bytes = min(limits.MAX_CONTAINER_BYTES, limits.unpacked_limit(file.size))
        self._bytes = self._members = 0

    def open(self, file: InputFile, start: bytes, text: str, depth: int) -> Container | None:
        """None if `file`, which begins with `start` or `text`, holds no other files."""
        if start.startswith(ZIP_MAGIC):
            data = file.read(limits.MAX_CONTAINER_BYTES + 1)
            limits.check_size("its size", len(data), limits.MAX_CONTAINER_BYTES)
            with library_errors("a damaged or unfinished zip archive or workbook", *ZIP_ERRORS):
                archive = zipfile.ZipFile(io.BytesIO(data))
            if is_workbook(archive):
                return None
            if "[Content_Types].xml" in archive.namelist():
                raise RefusedError("a Word or other Office file; save its text or table instead")
            cover, found = None, self._unzipped(archive)
        elif _MAILBOX.match(text):
            messages = re.split(_MAILBOX_LINE.encode(), _email_bytes(file))[1:]
            cover, found = None, ((f"{n}.eml", data) for n, data in enumerate(messages, 1))
        elif (file.suffix == ".eml" or _MIME_HEADER.match(text)) and (email := _email(file)):
            cover, found = email[0], iter(email[1])
        else:
            return None
        limits.check_count("archives or emails within each other", depth + 1, limits.MAX_DEPTH)
        return Container(self._as_members(file, found), cover)

    def _as_members(
        self, file: InputFile, found: Iterator[tuple[str, bytes | RefusedError]]
    ) -> Iterator[Member]:
        copies = Counter([BODY])
        for name, content in found:
            self._members += 1
            limits.check_count("members or more", self._members, limits.MAX_MEMBERS)
            steps = re.split(r"[/\\]", name)
            name = "/".join(step for step in steps if step.strip(".")) or "unnamed"
            copies[name] += 1
            source = f"{file.source}/{name}"
            if copies[name] > 1:
                source = f"{file.source}/copy {copies[name]}/{name}"
            if isinstance(content, RefusedError):
                yield Member(source, 0, file.modified, b"", str(content))
            else:
                yield Member(source, len(content), file.modified, content)

    def _unzipped(self, archive: zipfile.ZipFile) -> Iterator[tuple[str, bytes | RefusedError]]:
        for entry in archive.infolist():
            if not entry.filename.endswith("/") or entry.file_size:
                try:
                    yield entry.filename, self._unzipped_bytes(archive, entry)
                except RefusedError as error:
                    yield entry.filename, error

    def _unzipped_bytes(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
        if entry.flag_bits & 1:
            raise RefusedError("encrypted; unpack it with its password")
        size = self._bytes + entry.file_size
        limits.check_size("with it, the unpacked size", size, self._most_bytes, "unpack it first")
        self._bytes = size
        with library_errors("cannot be unpacked", *ZIP_ERRORS), archive.open(entry) as stream:
            return stream.read(entry.file_size + 1)


def is_system_file(name: str) -> bool:
    """Whether a member is an email's digital signature, or clutter that is not searched."""
    return name.lower().endswith((".p7s", "signature.asc")) or any(map(is_clutter, name.split("/")))


def _email(file: InputFile) -> tuple[str, list[tuple[str, bytes | RefusedError]]] | None:
    """The main headers and the body, then the attachments. None if it is plain text as it is."""
    import email
    import email.errors
    import email.policy

    data = _email_bytes(file)
    attachments: list[tuple[str, bytes | RefusedError]] = []
    texts: list[str] = []
    versions = {"text/plain": "", "text/html": ""}
    with library_errors("a damaged email", email.errors.MessageError, *_EMAIL_ERRORS):
        message = email.message_from_bytes(data, policy=email.policy.default)
        transfer = message.get("Content-Transfer-Encoding", "").lower()
        wrapped = transfer in ("base64", "quoted-printable") or "Received" in message
        if not wrapped and message.get_content_type() == "text/plain":
            return None
        headers = "\n".join(f"{key}: {message[key]}" for key in _SHOWN_HEADERS if key in message)
        for number, (part, is_version) in enumerate(_leaves(message), 1):
            kind, name, content = part.get_content_type(), part.get_filename(), _content(part)
            if name or kind not in versions:
                suffix = ".eml" if kind == "message/rfc822" else ""
                name = (name or f"attachment {number}").removesuffix(suffix) + suffix
                attachments.append((name, content))
                continue
            text = html_text(decode(content)) if kind == "text/html" else decode(content)
            if is_version:
                versions[kind] += text
            else:
                texts.append(text)
        cut_off = email.errors.CloseBoundaryNotFoundDefect
        if any(isinstance(defect, cut_off) for part in message.walk() for defect in part.defects):
            attachments.append(("end", RefusedError("the email is cut off, so some of it is lost")))
    # The plain version may only say `view this email as HTML`, so the one with the figures is read.
    plain, html = (sum(map(str.isdigit, text)) for text in versions.values())
    version = versions["text/html" if html > 2 * plain else "text/plain"] or versions["text/html"]
    return "\n\n".join(filter(None, (headers, version, *texts))), attachments


def _email_bytes(file: InputFile) -> bytes:
    data = file.read(limits.MAX_EMAIL_BYTES + 1)
    limits.check_size("as an email, its size", len(data), limits.MAX_EMAIL_BYTES)
    # An editor may have left a byte-order mark, or spaces after the headers.
    if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = decode(data).encode()
    return re.sub(rb"(\n(?:Content-Transfer-Encoding: \S+)?) +(?=\r?\n)", rb"\1", data)


def _leaves(part: Message, is_version: bool = False) -> Iterator[tuple[Message, bool]]:
    """Each part that has content, and whether it belongs to one of several versions of the body."""
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        for inner in cast("list[Message]", part.get_payload()):
            yield from _leaves(inner, is_version or part.get_content_subtype() == "alternative")
    else:
        yield part, is_version


def _content(part: Message) -> bytes:
    if part.is_multipart():
        # A forwarded message, which the library has parsed even if it was encoded.
        inner = cast("list[Message]", part.get_payload())
        data = b"".join(
            each.as_bytes(policy=part.policy.clone(max_line_length=0)) for each in inner
        )
        is_encoded = part.get("Content-Transfer-Encoding", "").lower() == "base64"
        return base64.b64decode(data) if is_encoded else data
    data = cast(bytes, part.get_payload(decode=True))
    charset = part.get_content_charset("us-ascii")
    # Mail programs declare these charsets whatever the bytes are, so the bytes decide later.
    says_nothing = charset in ("us-ascii", "utf-8", "unknown-8bit", "binary", "")
    if says_nothing or part.get_content_maintype() != "text":
        return data
    return data.decode(charset, errors="replace").encode()
