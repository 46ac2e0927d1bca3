"""Record what a document really states, so that the next training learns its layout.

examples:
  dertrust correct drop/acme-17.txt eg=1412.6 gaag=1.39MWh foh=0@7 fug=none
  dertrust correct drop/logs.jsonl --row 17 pug=0@LossPlan mug=0@LossMaint

A figure is in kWh, hours or messages unless you give its unit. If it stands more than once, add @
and its line number, or the label before it. `none` says that the document does not state the
quantity. Figures that you leave out stay as the reader has them now; the result is shown.
"""

import argparse

from dertrust.cli.messages import tell
from dertrust.core.escaping import printable

HELP = "record the right reading of a document, for retraining"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("figures", nargs="+", metavar="QUANTITY=FIGURE")
    parser.add_argument("--part", help="the attachment, member or sheet that holds the document")
    parser.add_argument("--row", type=int, help="the document's row, in a table of documents")


def run(args: argparse.Namespace) -> int:
    import polars as pl

    from dertrust.core.quantities import QUANTITIES
    from dertrust.files.finding import named_file
    from dertrust.learning.corrections import corrected
    from dertrust.platform.project.layout import Project
    from dertrust.platform.registry.resolve import resolve_model
    from dertrust.readers.routing import one_document
    from dertrust.readers.text.reading import Reader

    project, file = Project.current(), named_file(args.file)
    text = one_document(file, args.part, args.row)
    reader = Reader(resolve_model(None, project).reader_folder)
    records = reader.read(pl.DataFrame({"text": [text]})).to_dicts()
    correction = corrected(text, file.name, args.figures, records)
    for name, quantity in QUANTITIES.items():
        if figure := correction.figures.get(name):
            lead = text[max(figure.start - 50, 0) : figure.end].rpartition("\n")[2].strip()
            print(f"{name:<7}{figure.value:>14,.10g} {quantity.unit:<6} from: {printable(lead)}")
        else:
            print(f"{name:<7}{'not stated':>14}")
    tell(f"Saved {correction.save(project.corrections)}. The next training run learns from it.")
    return 0
