from email.message import EmailMessage

import pytest

from dertrust.files.finding import input_file
from dertrust.readers.routing import one_document


@pytest.fixture
def text_of(save):
    return lambda name, data, part=None: one_document(input_file(save(name, data)), part, None)


def message():
    mail = EmailMessage()
    mail["Subject"] = "Süd-1 in June"
    mail["Message-ID"] = "<4711@example.com>"
    return mail


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "text", ["Süd-1", "EG=5", "Peñasco 20°C\r\nSør – 1\u00a0234\r\n", "\x1b[1mé"]
)
def test_short_files_are_decoded_exactly(text_of, text, encoding):
    assert text_of("note.txt", text.encode(encoding)) == text


@pytest.mark.parametrize(
    "name", ["Süd-1 Éole", "Umeå", "Biała-2", "Åland", "Łódź 1", "Север", "風車"]
)
def test_a_stray_byte_spoils_no_other_character(text_of, name):
    assert text_of("a.txt", f"{name} ".encode() + b"25\xb0C") == f"{name} 25°C"


@pytest.mark.parametrize(
    "text", ["„groß“", "«\u00a0l’été\u00a0»", "Weiß\u00a01", "UMEÅ 1", "CAFÉ’S"]
)
def test_windows_text_that_resembles_utf8_stays_as_written(text_of, text):
    assert text_of("a.txt", f"Süd {text}".encode("cp1252")) == f"Süd {text}"


def test_a_plain_email_is_left_as_written(text_of):
    written = "From: a@example.com\r\nSubject: June\r\n\r\nIt made 5 kWh.\r\n"
    assert text_of("a.eml", written) == written


@pytest.mark.parametrize("transfer", ["quoted-printable", "base64"])
def test_encoded_mail_is_decoded(text_of, transfer):
    mail, body = message(), "Größe " * 20 + "EG=1234 kWh\n"
    mail.set_content(body, charset="latin-1", cte=transfer)
    assert text_of("a.eml", bytes(mail)) == f"Subject: Süd-1 in June\n\n{body}"


def test_a_body_counts_once_and_attached_text_follows(text_of):
    mail = message()
    mail.set_content("EG 5 kWh")
    mail.add_alternative("<p>EG 5 kWh</p>", subtype="html")
    mail.add_attachment("GAAG 4 kWh", filename="day.log")
    mail.add_attachment(b"\0\1", maintype="image", subtype="png", filename="logo.png")
    together = text_of("a.eml", bytes(mail), "body and attachments")
    assert together.endswith("June\n\nEG 5 kWh\n\n\nGAAG 4 kWh\n")
    assert text_of("a.eml", bytes(mail), "day.log") == "GAAG 4 kWh\n"


def test_an_html_body_keeps_its_table_rows(text_of):
    mail = message()
    mail.set_content(
        "<style>p {top: 9px}</style><p>Figures &amp;\n notes<!-- 7 --></p><table>"
        "<tr><td><p>EG</p></td><td><b>1</b>2 kWh</td></tr><tr><td>SH</td><td>3 h</td></tr></table>",
        subtype="html",
    )
    assert text_of("a.eml", bytes(mail)).endswith("\nFigures & notes\nEG | 12 kWh\nSH | 3 h")
