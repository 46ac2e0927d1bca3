// One DER's page: its incidents, its energy, its standing, and any one record in full.

const READERS = {
  lookup: "read by its labels",
  slm: "read by the language model",
  table: "read from the table's columns",
  telemetry: "computed from interval readings",
};
const BAR_PIXELS = 110;
const MOST_INCIDENTS = 6;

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
    der.site && `site ${der.site}`,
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
  const incidents = der.incidents ?? [];
  showIncidents(incidents);
  const stretches = (der.causes ?? []).flatMap((cause) => stretchesOf(cause, der.points));
  byId("der-causes").hidden = !stretches.length;
  fill("causes", ...Object.keys(constants.causes).map((cause) => causeRow(cause, stretches)));
  const drawn = der.points.filter((point) => point.dated && (point.made ?? point.expected) !== null);
  byId("der-energy").hidden = !drawn.length;
  fill("noticed", ...noticedOf(der));
  if (drawn.length) {
    fill(
      "drawn",
      `This report holds its records from ${drawn[0].day} to ${drawn.at(-1).day}. `,
      drawn.some((point) => point.isPartial) && "A pale bar is a day with little data. ",
      drawn.some((point) => point.spansDays) && "A report of several days stands at its last.",
    );
  }
  await Promise.all([
    drawn.length && drawEnergy(drawn, incidents, stretches),
    der.points.length && showRecords(der.points, der.history.latest),
  ]);
}

function lossCell(className, kwh, cost) {
  const cell = element("td", `number ${className}`, kwh === null ? "unknown" : energy(kwh));
  if (cost !== null) cell.append(" ", element("small", "", money(cost)));
  return cell;
}

function showIncidents(incidents) {
  const open = incidents.filter((each) => !each.until);
  const rows = [...open, ...incidents.filter((each) => each.until)].map((each) =>
    element(
      "tr",
      "",
      element("th", each.until ? "" : "open", each.until ? `Ended ${each.until}` : "Open"),
      element("td", "", each.reason, " ", element("small", "", each.id)),
      lossCell("a-day", each.lost_kwh_a_day, each.cost_a_day),
      lossCell("in-all", each.lost_kwh, each.cost),
    ),
  );
  const earlier = rows.splice(Math.max(MOST_INCIDENTS, open.length));
  byId("der-incidents").hidden = !rows.length;
  byId("earlier-incidents").hidden = !earlier.length;
  fill("incidents", ...rows);
  fill("earlier-count", `And ${earlier.length} earlier`);
  fill("earlier-incidents", ...earlier);
}

/** The runs of days that have a cause. A report of several days is a run of its own. */
function stretchesOf({ cause, point: indices, kwh }, points) {
  const stretches = [];
  let run;
  indices.forEach((index, at) => {
    const point = points[index];
    const isDay = point.dated && !point.spansDays;
    let stretch = isDay && run && daysBetween(run.last, point) <= 1 ? run : null;
    if (!stretch) stretches.push((stretch = { cause, first: point, kwh: 0, isDay }));
    if (isDay) run = stretch;
    stretch.last = point;
    stretch.kwh += kwh[at] ?? 0;
  });
  return stretches;
}

function causeRow(cause, stretches) {
  const texts = stretches
    .filter((stretch) => stretch.cause === cause)
    .map(({ first, last, kwh }) => {
      const days = first.day === last.day ? pointText(first) : `${first.day} to ${last.day}`;
      return kwh ? `${days}: ${energy(kwh)}` : days;
    });
  if (!texts.length) return null;
  const cells = [element("th", "", constants.causes[cause]), element("td", "", texts.join("; "))];
  return element("tr", "", ...cells);
}

/** Places are counted in whole characters, as the reader counts them. */
function marked(excerpt, at, length) {
  if (at === undefined) return [excerpt];
  const part = (from, to) => Array.from(excerpt).slice(from, to).join("");
  return [part(0, at), element("mark", "", part(at, at + length)), part(at + length)];
}

function noticedOf(der) {
  if (!der.tried_until) return [];
  const share = `${Math.round(100 * (der.smallest_loss ?? der.largest_tried))}% of its output`;
  return [
    element("b", "", "Smallest loss that would be noticed in two weeks: "),
    der.smallest_loss === null ? `more than ${share}.` : `${share}.`,
    ` That is from losses put into its own history, up to ${der.tried_until}.`,
  ];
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
  if (point.isBound) scores[0].prepend("≤ ");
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
    trust !== null && `trust ${point.isBound ? "at most " : ""}${twoDecimals(trust)}`,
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
  // What a report states in words may cap a metric that its figures give. Both are rounded.
  const isCapped = bound !== null && bound < (value === null ? 1 : value - 0.01);
  const known = value === null ? "unknown" : twoDecimals(value);
  return element(
    "tr",
    "",
    element("th", "", capitalized(name)),
    element("td", "number", isCapped ? `≤ ${twoDecimals(bound)}` : known),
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
    const [excerpt, confidence, ...mark] = evidence[at] ?? [];
    const backing = element("td", "");
    if (excerpt) {
      backing.append(element("code", "", ...marked(excerpt, ...mark)));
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
