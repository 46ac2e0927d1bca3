// The charts. Plotly reads markup in its labels, so no text from a log is ever given to it.

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const MARKERS = {
  untrusted: "x",
  unscored: "square-open",
  provisional: "diamond",
  trusted: "circle",
};
const PATTERNS = { untrusted: "", unscored: "x", provisional: "/" };
// The energy chart opens on this many days, or on more if an open incident is older.
const FIRST_DAYS = 90;
// The inside of a card on A4.
const PAPER_PIXELS = 660;

async function plot(node, traces, layout) {
  const Plotly = await loadPlotly();
  const common = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("quiet") },
    legend: {
      orientation: "h",
      x: 1,
      xanchor: "right",
      y: 1,
      yanchor: "bottom",
      traceorder: "normal",
    },
    paper_bgcolor: "rgba(0, 0, 0, 0)",
    margin: { l: 42, r: 12, t: 28, b: 26 },
  };
  const config = { displayModeBar: false, responsive: true };
  await Plotly.newPlot(node, traces, { ...common, ...layout }, config);
}

/** A chart keeps the width that it had on the screen, unless it is given another. */
function fitCharts(toPaper) {
  for (const node of document.querySelectorAll(".js-plotly-plot")) {
    if (node.offsetParent)
      window.Plotly.relayout(node, { width: toPaper ? PAPER_PIXELS : null, autosize: !toPaper });
  }
}

/** Whole days only, however few there are. */
function dayAxis(days) {
  const span = (Date.parse(days.at(-1)) - Date.parse(days[0])) / DAY_MS;
  const tickformatstops = [
    { dtickrange: [null, 27 * DAY_MS], value: "%-d %b" },
    { dtickrange: [27 * DAY_MS, null], value: "%b %Y" },
  ];
  return { type: "date", tickformatstops, hoverformat: "%Y-%m-%d", ...(span < 8 && { dtick: DAY_MS }) };
}

function drawTrend(trend) {
  const traces = Object.entries(PATTERNS).map(([verdict, shape]) => ({
    type: "bar",
    name: capitalized(verdict),
    x: trend.day,
    y: trend[verdict],
    width: 0.75 * DAY_MS,
    marker: { color: colour(verdict), opacity: 0.8, pattern: { shape, size: 5 } },
  }));
  const most = Math.max(
    ...trend.day.map((_, day) => traces.reduce((sum, { y }) => sum + y[day], 0)),
  );
  return plot(byId("trend"), traces, {
    barmode: "stack",
    hovermode: "x unified",
    xaxis: { ...dayAxis(trend.day), fixedrange: true },
    yaxis: {
      gridcolor: colour("rule"),
      fixedrange: true,
      ...(most < 5 && { range: [0, 4], dtick: 2 }),
    },
  });
}

/** A line must not bridge days of which nothing is known. */
function withGaps(points) {
  return points.flatMap((point, at) => {
    const follows = !at || point.spansDays || !point.dated || daysBetween(points[at - 1], point) < 2;
    return follows ? [point] : [{ ...point, expected: null, scores: [] }, point];
  });
}

/** Actual energy under expected, over the incidents in red and the excused days in grey. */
function drawEnergy(points, incidents, stretches) {
  const edge = (day, days) => Date.parse(day) + days * DAY_MS;
  const [start, end] = [edge(points[0].day, -0.5), edge(points.at(-1).day, 0.5)];
  const series = (some, name, style) => ({
    x: some.map((point) => point.day),
    y: some.map((point) => point[name]),
    hovertemplate: `${name} about %{y:,.3~r} kWh<extra></extra>`,
    ...style,
  });
  const days = points.filter((point) => !point.spansDays);
  const reports = points.filter((point) => point.spansDays);
  const line = (name, dash) => ({ color: colour(name), width: 1.3, dash });
  const traces = [
    series(days, "made", {
      type: "bar",
      name: "Actual",
      width: 0.8 * DAY_MS,
      marker: { color: colour("link"), opacity: days.map((day) => (day.isPartial ? 0.25 : 0.7)) },
    }),
    series(withGaps(days), "expected", {
      name: "Expected",
      mode: "lines+markers",
      line: { ...line("ink"), shape: "hvh" },
      marker: { size: days.length < 10 ? 6 : 2 },
    }),
    series(reports, "made", { name: "Actual, by report", line: line("link", "dot") }),
    series(reports, "expected", { name: "Expected, by report", line: line("ink", "dot") }),
  ].filter(({ x }) => x.length);

  const shades = (name, tone, spans) =>
    spans
      .filter(([, x1]) => x1 > start)
      .map(([x0, x1], at) => ({
        ...{ type: "rect", x0: Math.max(x0, start), x1, yref: "paper", y0: 0, y1: 1 },
        ...{ layer: "below", fillcolor: colour(tone), opacity: 0.16, line: { width: 0 } },
        ...{ name, showlegend: !at },
      }));
  const spanOf = ({ since, until }) => [
    edge(since, -0.5),
    until ? edge(until, -0.5) : Math.max(end, edge(constants.asOf, 0.5)),
  ];
  const excused = stretches
    .filter((each) => each.isDay)
    .map(({ first, last }) => [edge(first.day, -0.5), edge(last.day, 0.5)]);
  const onsets = incidents.filter((each) => !each.until).map((each) => edge(each.since, -21));
  const from = Math.min(end - (days.length ? FIRST_DAYS : 730) * DAY_MS, ...onsets);
  const range = [Math.max(start, from), Math.max(end, ...incidents.map((each) => spanOf(each)[1]))];
  const buttons = [
    { count: FIRST_DAYS, step: "day", label: `${FIRST_DAYS} days` },
    { step: "all", label: "All" },
  ];
  return plot(byId("energy"), traces, {
    hovermode: "x unified",
    showlegend: true,
    legend: { orientation: "h", x: 0, y: -0.14, yanchor: "top" },
    shapes: [
      ...shades("Incident", "untrusted", incidents.map(spanOf)),
      ...shades("Excused or annotated", "quiet", excused),
    ],
    xaxis: {
      ...dayAxis(range.map(dayText)),
      range,
      rangeselector: { visible: from > start, buttons },
    },
    yaxis: { gridcolor: colour("rule"), fixedrange: true, rangemode: "tozero" },
  });
}

/** Trust above the five metrics, on one time axis. A click on a point calls `choose`. */
async function drawHistory(points, choose) {
  const names = ["trust", ...constants.metrics];
  const dated = points.some((point) => point.dated);
  const place = (point) => (dated ? point.day : point.index + 1);
  const axis = (row) => (row ? row + 1 : "");
  const trace = (some, row, style) => ({
    x: some.map(place),
    y: some.map((point) => point.scores[row]),
    customdata: some.map((point) => point.index),
    yaxis: `y${axis(row)}`,
    showlegend: false,
    hovertemplate: `%{x}: ${names[row]} %{y:.2f}<extra></extra>`,
    ...style,
  });

  // Daily records and weekly or monthly reports each have their own line.
  const lines = [false, true].flatMap((spansDays) => {
    const some = points.filter((point) => point.spansDays === spansDays);
    const line = { color: colour("link"), width: 1.3, dash: spansDays ? "dot" : "solid" };
    const marker = { size: spansDays || some.length < 10 ? 5 : 2.5 };
    return names.map((_, row) => {
      const known = some.filter((point) => !(row ? point.isPartial : point.isBound));
      return trace(withGaps(known), row, { mode: "lines+markers", line, marker });
    });
  });
  // A bound under θ fails the DER for sure. One above it shows nothing.
  const isOpen = (point) => point.isBound && point.verdict !== "untrusted";
  const bounds = trace(points.filter(isOpen), 0, {
    mode: "markers",
    name: "At most",
    showlegend: true,
    marker: { symbol: "triangle-down-open", color: colour("quiet"), size: 6 },
    hovertemplate: "%{x}: trust at most %{y:.2f}<extra></extra>",
  });
  const verdicts = Object.entries(MARKERS).map(([verdict, symbol]) => {
    const some = points.filter((point) => point.verdict === verdict && !isOpen(point));
    return trace(some, 0, {
      mode: "markers",
      name: capitalized(verdict),
      showlegend: true,
      marker: { symbol, color: colour(verdict), size: verdict === "trusted" ? 5 : 8 },
      // With no score to stand at, it is marked at the foot of the chart.
      ...(verdict === "unscored" && {
        y: some.map(() => 0),
        hovertemplate: "%{x}: unscored<extra></extra>",
      }),
    });
  });

  const theta = constants.theta;
  const scale = dated ? dayAxis(points.map(place)) : { dtick: Math.ceil(points.length / 10) };
  const layout = {
    hovermode: "closest",
    xaxis: { anchor: `y${names.length}`, showgrid: false, zeroline: false, ...scale },
    shapes: [
      {
        type: "line",
        visible: false,
        yref: "paper",
        y0: 0,
        y1: 1,
        layer: "below",
        line: { color: "#d5e3f1", width: 7 },
      },
      {
        type: "line",
        xref: "paper",
        x0: 0,
        x1: 1,
        y0: theta,
        y1: theta,
        layer: "below",
        line: { color: colour("quiet"), width: 1, dash: "dash" },
      },
    ],
    annotations: [],
  };
  names.forEach((name, row) => {
    const domain = row ? [0.7 - 0.14 * row, 0.795 - 0.14 * row] : [0.72, 1];
    const ticks = row
      ? { tickvals: [0, 1] }
      : { tickvals: [0, theta, 1], ticktext: ["0", `θ ${theta}`, "1"] };
    layout[`yaxis${axis(row)}`] = {
      domain,
      ...ticks,
      range: [-0.08, 1.08],
      fixedrange: true,
      zeroline: false,
      gridcolor: colour("rule"),
    };
    layout.annotations.push({
      text: capitalized(name),
      font: { color: colour("ink") },
      showarrow: false,
      xref: "paper",
      x: 0,
      xanchor: "left",
      yref: "paper",
      y: domain[1],
      yanchor: "bottom",
    });
  });

  const node = byId("history");
  await plot(
    node,
    [...lines, ...verdicts, bounds].filter(({ x }) => x.length),
    layout,
  );
  node.on("plotly_click", (event) => choose(event.points[0].customdata));
  return function markPoint(point) {
    const at = place(point);
    window.Plotly.relayout(node, {
      "shapes[0].x0": at,
      "shapes[0].x1": at,
      "shapes[0].visible": true,
    });
  };
}
