// One DER's page: its standing, its history, and any one record in full.

const READERS = {
  lookup: "read by its labels",
  slm: "read by the language model",
  table: "read from the table's columns",
  telemetry: "computed from interval readings",
};
const BAR_PIXELS = 110;

function fill(field, ...children) {
  const node = document.querySelector(`#der [data-field="${field}"]`);
  node.replaceChildren(...children.filter(Boolean));
}

async function showDer(line) {
  const der = await loadDer(line);
  fill("name", der.name);
  fill("status", badge(der.status), der.silent && der.status !== "silent" && badge("silent"));
  const facts = [
    der.der_type,
    der.last_seen && `last seen ${der.last_seen}`,
    der.change && `changed since yesterday (${der.change})`,
  ];
  fill("about", facts.filter(Boolean).join(" · "));
  fill("standing", element("b", "", "Standing over 30 days "), ...standingOf(der));
  // The standing comes first only where it sets the status, or it would seem to contradict it.
  if (der.by_standing) byId("der-records").before(byId("standing"));
  else byId("record-and-history").after(byId("standing"));
  byId("der").hidden = false;
  byId("der-records").hidden = !der.points.length;
  if (der.points.length) await showRecords(der.points, der.history.latest);
}

function standingOf(der) {
  if (!der.standing)
    return ["It has none: that takes records that name the DER and hold readings."];
  const figures = [
    der.standing_trust !== null && `trust ${trustText(der.standing_trust)}`,
    der.standing_lost !== null && `${energy(der.standing_lost)} lost`,
  ];
  const words = [der.standing_reason, der.standing_remedy].filter(Boolean).join(" ");
  return [
    badge(der.standing),
    ["", ...figures.filter(Boolean)].join(" · "),
    element("br", ""),
    words,
  ];
}

async function showRecords(points, latest) {
  const chooser = byId("record");
  const newestFirst = points.toReversed();
  let markPoint = () => {};
  let chosen;
  function choose(index) {
    chosen = points[index];
    chooser.value = index;
    byId("earlier").disabled = index === 0;
    byId("later").disabled = index === points.length - 1;
    showRecord(chosen);
    markPoint(chosen);
  }
  chooser.replaceChildren(
    ...newestFirst.map((point) => new Option(`${pointText(point)}: ${point.verdict}`, point.index)),
  );
  chooser.onchange = () => choose(Number(chooser.value));
  byId("earlier").onclick = () => choose(chosen.index - 1);
  byId("later").onclick = () => choose(chosen.index + 1);
  fill("history", ...newestFirst.map(historyRow));
  choose(latest);
  markPoint = await drawHistory(points, choose);
  markPoint(chosen);
}

function historyRow(point) {
  const scores = point.scores.map((score) => element("td", "number", twoDecimals(score)));
  return element(
    "tr",
    "",
    element("th", "", pointText(point)),
    element("td", "", point.verdict),
    ...scores,
  );
}

function showRecord(point) {
  const { record, verdict } = point;
  const [trust, ...metrics] = point.scores;
  const figures = [
    trust !== null && `trust ${metrics.includes(null) ? "at most " : ""}${twoDecimals(trust)}`,
    record && record.lost !== null && `${energy(record.lost)} lost`,
  ];
  fill("verdict", badge(verdict), ["", ...figures.filter(Boolean)].join(" · "));
  for (const node of document.querySelectorAll("#der [data-detail]")) node.hidden = !record;
  if (!record) {
    const command = element("code", "", "dertrust report STORE --der ID --html FILE");
    fill(
      "reason",
      "To stay small, this report holds only this record's scores. ",
      command,
      " gives its reasons and log lines.",
    );
    return;
  }
  fill("reason", record.reason);
  fill("remedy", remedyOf(verdict, record));
  fill("scores", ...constants.metrics.map((name, at) => scoreRow(name, at, metrics[at], record)));
  fill(
    "sum",
    trust !== null &&
      `The effects add up to the fall from a perfect unit's ${twoDecimals(record.reference_trust)}. Attention is the weight that the network gave each metric.`,
  );
  fill("origin", element("code", "", record.source ?? ""), originOf(record));
  fill("notes", record.notes);
  fill("evidence", ...evidenceRows(record));
}

function remedyOf(verdict, record) {
  return {
    untrusted:
      record.remedy ?? "No repair can be worked out from these figures; check the log first.",
    unscored: "A log with the missing figures: as it is, there is no score to raise.",
    provisional: "It is not under θ as far as is known. Settle the doubt above to make it trusted.",
    trusted: "Nothing is needed: it is above θ.",
  }[verdict];
}

function scoreRow(name, at, value, record) {
  function barCell(share, text, tone) {
    if (share === null) return element("td", "", "none");
    const bar = element("span", `bar ${tone}`);
    bar.style.width = `${BAR_PIXELS * Math.abs(share)}px`;
    return element("td", "", text(share), bar);
  }
  const bound = record.bound[at];
  const unknown = bound !== null && bound < 1 ? `≤ ${twoDecimals(bound)}` : "unknown";
  return element(
    "tr",
    "",
    element("th", "", capitalized(name)),
    element("td", "number", value === null ? unknown : twoDecimals(value)),
    barCell(
      record.shapley[at],
      (share) => `${share < 0 ? "−" : "\u2007"}${Math.abs(share).toFixed(3)}`,
      "untrusted",
    ),
    barCell(record.attention[at], twoDecimals, ""),
  );
}

function periodOf({ period_start: start, period_end: end }) {
  if (!start) return "no period stated";
  const moment = (iso) => iso.replace("T00:00:00", "").replace("T", " ");
  if (!end) return `from ${moment(start)}`;
  // The stored end is exclusive, so a midnight closes the day before.
  const last = moment(end).length === 10 ? dayText(Date.parse(moment(end)) - DAY_MS) : moment(end);
  return last === moment(start) ? last : `${moment(start)} to ${last}`;
}

function originOf(record) {
  const facts = [
    record.row !== null && `row ${record.row}`,
    READERS[record.reader],
    periodOf(record),
    record.coverage !== null && `data for ${Math.floor(100 * record.coverage)}% of the day`,
    `model ${record.model}`,
  ];
  return ["", ...facts.filter(Boolean)].join(" · ");
}

function evidenceRows(record) {
  const evidence = JSON.parse(record.evidence) ?? [];
  const abstained = JSON.parse(record.abstained) ?? {};
  return constants.quantities.map(([name, meaning, unit], at) => {
    const value = record.quantities[at];
    const [excerpt, confidence] = evidence[at] ?? [];
    const backing = element("td", "");
    if (excerpt) {
      backing.append(element("code", "", excerpt));
      if (confidence < 1) backing.append(element("small", "", ` confidence ${confidence}`));
    } else if (abstained[name]) {
      backing.append(`Not read: ${abstained[name]}`);
    } else if (value === null) {
      backing.append(element("small", "", "not given"));
    } else if (record.reader === "telemetry") {
      backing.append(element("small", "", "computed as the notes above say"));
    }
    const label = element("th", "", `${capitalized(meaning)} `, element("small", "", name));
    return element(
      "tr",
      "",
      label,
      element("td", "number", value === null ? "unknown" : amount(value, unit)),
      backing,
    );
  });
}
