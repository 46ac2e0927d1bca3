// The data and the plotting library lie compressed in the page, and are opened when first needed.

const constants = JSON.parse(document.getElementById("constants").textContent);

async function unpack(id) {
  const block = document.getElementById(id);
  if (!block) return null;
  const binary = atob(block.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

/** The DER on that line of the fleet table, with its history as points in order of time. */
async function loadDer(line) {
  const block = Math.floor(line / constants.dersPerBlock);
  const [[der], records] = await Promise.all(
    ["ders", "records"].map(async (kind) => {
      const entries = JSON.parse(await unpack(`${kind}-${block}`)) ?? [];
      return entries.filter((entry) => entry.line === line);
    }),
  );
  const points = der.history ? pointsOf(der.history) : [];
  for (const record of records) points[record.point].record = record;
  return { ...der, points };
}

function pointsOf(history) {
  const share = (hundredths) => (hundredths === null ? null : hundredths / 100);
  const kwh = (steps) => (steps === null ? null : steps * history.kwh_a_step);
  const [undated, reports, bounds, partial] = ["undated", "reports", "bounds", "partial"].map(
    (name) => new Set(history[name]),
  );
  let day = 0;
  return history.steps.map((step, index) => {
    day += step;
    const [expected, surplus] = [history.expected[index], history.surplus[index]];
    return {
      index,
      day: dayText(day * DAY_MS),
      dated: !undated.has(index),
      spansDays: reports.has(index),
      isBound: bounds.has(index),
      isPartial: partial.has(index),
      made: surplus === null ? null : kwh((expected ?? 0) + surplus),
      expected: kwh(expected),
      verdict: constants.verdicts[history.verdict[index]],
      scores: ["trust", ...constants.metrics].map((name) => share(history[name][index])),
    };
  });
}

let plotlyLoading;

function loadPlotly() {
  plotlyLoading ??= unpack("plotly").then((text) => {
    document.head.append(Object.assign(document.createElement("script"), { text }));
    return window.Plotly;
  });
  return plotlyLoading;
}
