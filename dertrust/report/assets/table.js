// Sorts, filters and pages the fleet table, whose rows come worst first.

const PAGE_SIZE = 50;
const FILTERS = ["search", "der_type", "site", "show"];
const STANDINGS = ["untrusted", "unscored", "none", "provisional", "trusted"];
const collator = new Intl.Collator("en", { numeric: true });

function figureIn(text, ifUnknown) {
  const figure = parseFloat(text.replace(/[^\d.]/g, ""));
  return Number.isNaN(figure) ? ifUnknown : figure;
}

// The first click on a column puts its worst on top, and what is unknown counts as the worst.
const SORT_KEYS = {
  name: (text) => text,
  type: (text) => text,
  status: (_, line) => line.index,
  day: (text) => figureIn(text, 0),
  // A provisional or silent DER may show a high trust, and still must not sort as healthy.
  trust: (text, line) => figureIn(text, -1) + (line.tags.includes("attention") ? 0 : 2),
  energy: (text) => figureIn(text, Number.MAX_VALUE),
  standing: (text, line) => STANDINGS.indexOf(text) + (line.tags.includes("attention") ? 0 : 0.5),
};

class FleetTable {
  constructor(table) {
    this.table = table;
    this.lines = Array.from(table.tBodies[0].rows, (row, index) => ({
      row,
      index,
      tags: row.dataset.tags.split(" "),
      link: row.querySelector("a"),
    }));
    this.sorted = this.lines;
    for (const header of table.querySelectorAll("th[data-sort]"))
      header.onclick = () => this.sort(header);
    for (const button of document.querySelectorAll("[data-show]"))
      button.onclick = () => this.jumpTo(button.dataset.show);
    for (const id of FILTERS) byId(id).oninput = () => this.filter();
    // Paper has no next page.
    addEventListener("beforeprint", () => this.showFrom(0, Infinity));
    addEventListener("afterprint", () => this.showFrom(0));
    byId("previous-page").onclick = () => this.showFrom(this.first - PAGE_SIZE);
    byId("next-page").onclick = () => this.showFrom(this.first + PAGE_SIZE);
    this.filter();
  }

  lineOf(hash) {
    return this.lines.find((line) => line.link.getAttribute("href") === hash);
  }

  sort(header) {
    const current = header.getAttribute("aria-sort");
    const descending = current ? current === "ascending" : header.dataset.sort === "energy";
    this.table.querySelector("[aria-sort]").removeAttribute("aria-sort");
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const keyOf = SORT_KEYS[header.dataset.sort];
    const keys = this.lines.map((line) =>
      keyOf(line.row.cells[header.cellIndex].textContent, line),
    );
    const compare = typeof keys[0] === "string" ? collator.compare : (a, b) => a - b;
    const sign = descending ? -1 : 1;
    this.sorted = this.lines.toSorted((a, b) => sign * compare(keys[a.index], keys[b.index]));
    this.filter();
  }

  filter() {
    const [search, type, site, tag] = FILTERS.map((id) => byId(id).value);
    const words = search.toLowerCase().split(/\s+/).filter(Boolean);
    const textOf = (line) =>
      (line.text ??= Array.from(line.row.cells, (cell) => cell.textContent)
        .join(" ")
        .toLowerCase());
    this.matching = this.sorted.filter(
      (line) =>
        (!type || line.row.cells[1].textContent === type) &&
        (!site || line.row.dataset.site === site) &&
        (!tag || line.tags.includes(tag)) &&
        words.every((word) => textOf(line).includes(word)),
    );
    this.showFrom(0);
  }

  showFrom(first, count = PAGE_SIZE) {
    const page = this.matching.slice(first, first + count);
    const [from, to, total] = [first + 1, first + page.length, this.matching.length].map((n) =>
      amount(n, "count"),
    );
    this.first = first;
    this.table.tBodies[0].replaceChildren(...page.map((line) => line.row));
    byId("range").textContent = page.length ? `${from} to ${to} of ${total}` : "No DER matches";
    byId("previous-page").disabled = first === 0;
    byId("next-page").disabled = first + PAGE_SIZE >= this.matching.length;
  }

  jumpTo(tag) {
    for (const id of FILTERS) byId(id).value = "";
    byId("show").value = tag;
    this.filter();
    byId("fleet").scrollIntoView();
    byId("show").focus({ preventScroll: true });
  }
}
