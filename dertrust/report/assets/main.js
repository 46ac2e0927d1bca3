// Shows the overview or one DER, as the address says, so that Back and bookmarks work.

const overview = byId("overview");
const fleetTable = byId("fleet-table") && new FleetTable(byId("fleet-table"));
let opener;

async function showView() {
  const line = fleetTable?.lineOf(location.hash);
  if (line) {
    if (!overview.hidden) opener = document.activeElement;
    overview.hidden = true;
    const shown = showDer(line.index);
    scrollTo(0, 0);
    await shown;
    byId("der").querySelector("h1").focus({ preventScroll: true });
    return;
  }
  const returning = overview.hidden;
  overview.hidden = false;
  byId("der").hidden = true;
  if (returning) {
    byId(location.hash.slice(1))?.scrollIntoView();
    if (["", "#fleet"].includes(location.hash)) opener?.focus();
  }
  if (constants.trend) await drawTrend(constants.trend);
}

/** One view at a time, so that a slow DER cannot be drawn over the next. */
let lastView = Promise.resolve();

function queueView(show) {
  document.body.setAttribute("aria-busy", "true");
  lastView = lastView
    .then(show)
    .catch((error) => {
      const advice = "This page could not be drawn in full. It needs a browser from 2023 or later.";
      document.querySelector("main").prepend(element("p", "notice", advice));
      reportError(error);
    })
    .then(() => document.body.setAttribute("aria-busy", "false"));
}

/** Nothing can be opened on paper. The history's table only repeats its chart. */
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open], :has([data-field=history]))");
  for (const node of folded) node.open = true;
  fitCharts(true);
  const restore = () => {
    for (const node of folded) node.open = false;
    fitCharts(false);
  };
  addEventListener("afterprint", restore, { once: true });
});

if (overview) addEventListener("hashchange", () => queueView(showView));
queueView(overview ? showView : () => showDer(0));
