// Builds the page's nodes and figures. Strings only ever become text nodes, never markup.

const DAY_MS = 86400e3;

const dayText = (time) => new Date(time).toISOString().slice(0, 10);
const daysBetween = (one, other) => (Date.parse(other.day) - Date.parse(one.day)) / DAY_MS;
const byId = (id) => document.getElementById(id);
const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
const twoDecimals = (value) => (value === null ? "none" : value.toFixed(2));
// Rounded down, so that an untrusted 0.697 does not read as 0.70.
const trustText = (trust) => (Math.floor(100 * trust + 1e-9) / 100).toFixed(2);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function badge(name) {
  const status = constants.statuses[name];
  const symbol = element("i", "", status.symbol);
  symbol.setAttribute("aria-hidden", "true");
  return element("span", `badge ${name}`, symbol, status.label);
}

function amount(value, unit, maximumFractionDigits = 3) {
  const figure = value.toLocaleString("en", { maximumFractionDigits });
  return unit === "count" ? figure : `${figure} ${unit}`;
}

const energy = (kwh) => amount(kwh, "kWh", kwh < 10 ? 1 : 0);

function money(cost) {
  const digits = cost < 1000 ? 2 : 0;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return `${cost.toLocaleString("en", options)} ${constants.currency ?? "in money"}`;
}

function pointText(point) {
  if (!point.dated) return `no date (file of ${point.day})`;
  return point.spansDays ? `period to ${point.day}` : point.day;
}
