// Asks for the job's state twice a second, and shows it. A stream's header may hold anything, so
// text reaches the page only as textContent.
"use strict";

const PAUSE_MS = 500;
const byId = (id) => document.getElementById(id);
const fixed = (value, digits) => (value == null ? "–" : value.toFixed(digits));
const whole = (value) => Math.round(value ?? 0).toLocaleString("en");

const COLUMNS = {
  pulsar: {
    "F0 Hz": (found) => fixed(found.f0_hz, 5),
    "σ": (found) => fixed(found.sigma, 1),
    "PB s": (found) => fixed(found.pb_s, 0),
    "A1 lt-s": (found) => fixed(found.a1_lts, 4),
    DM: (found) => fixed(found.dm, 2),
    Target: (found) => [found.target, found.known, found.suspect].filter(Boolean).join(", "),
  },
  ct: {
    Slice: (found) => fixed(found.voxel[0], 0),
    Row: (found) => fixed(found.voxel[1], 0),
    Column: (found) => fixed(found.voxel[2], 0),
    Voxels: (found) => fixed(found.size_voxels, 1),
    mm: (found) => fixed(found.size_mm, 3),
    "σ": (found) => fixed(found.sigma, 1),
    Type: (found) => found.type,
  },
};

let newest = null; // state
let chosenId = null;
const coming = new Set(); // the ids of pictures that are loading

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children); // strings become text nodes
  return made;
}

function say(id, text, isBad) {
  byId(id).textContent = text;
  byId(id).classList.toggle("bad", isBad);
}

function showFigures(status) {
  const unit = status.job === "ct" ? "views" : "samples";
  const { rates, totals, counts, platform } = status;
  const figures = [
    [`${unit} in, a second`, whole(rates.in_per_s)],
    [`${unit} out, a second`, whole(rates.out_per_s)],
    ["lag", `${fixed(status.lag_s, 2)} s`],
    ["windows", whole(counts.windows)],
    ...[`${unit}_lost`, `${unit}_shed`, "messages_malformed", "writes_failed"].map((name) => [
      name.replace("_", " "),
      whole(totals[name]),
      totals[name] > 0,
    ]),
  ];
  for (const [name, group, symbol] of [
    ["hottest zone", platform.temperatures_c, "°C"],
    ["largest rail", platform.power_w, "W"],
  ]) {
    const values = Object.values(group);
    if (values.length) figures.push([name, `${fixed(Math.max(...values), 1)} ${symbol}`]);
  }
  byId("figures").replaceChildren(
    ...figures.map(([name, value, isBad]) => {
      const figure = element("div", element("dt", name), element("dd", value));
      figure.classList.toggle("bad", Boolean(isBad));
      return figure;
    }),
  );
}

// The old picture stays until the new one is whole. None is asked for meanwhile, so a slow link
// skips some.
async function showPicture(id, address) {
  if (coming.has(id) || byId(id).getAttribute("src") === address) return;
  const next = Object.assign(new Image(), { id, alt: byId(id).alt, src: address });
  coming.add(id);
  await next.decode().then(() => byId(id).replaceWith(next), () => {});
  coming.delete(id);
}

function showControls(live) {
  for (const input of byId("controls").elements)
    if (input !== document.activeElement) input.value = live[input.name] ?? "";
}

function choose(found) {
  chosenId = found.id;
  showDetections(newest);
}

// The table is built again only when it changes, so that it keeps the focus.
function showDetections({ status, detections }) {
  const columns = COLUMNS[status.job] ?? {};
  const chosen = detections.find((found) => found.id === chosenId) ?? detections[0];
  const table = byId("detections");
  const key = [chosen?.id, ...detections.map((found) => `${found.id} ${found.revision}`)].join();
  byId("count").textContent = detections.length || "none yet";
  byId("plot-link").hidden = table.hidden = !chosen;
  if (!chosen) return;
  byId("plot-link").href = `detections/${encodeURIComponent(chosen.id)}.png`;
  showPicture("plot", `${byId("plot-link").getAttribute("href")}?${chosen.revision}`);
  if (table.dataset.key === key) return;
  table.dataset.key = key;
  table.tHead.replaceChildren(element("tr", ...Object.keys(columns).map((name) => element("th", name))));
  table.tBodies[0].replaceChildren(
    ...detections.map((found) => {
      const row = element("tr", ...Object.values(columns).map((cell) => element("td", cell(found))));
      row.tabIndex = 0;
      row.setAttribute("aria-selected", found === chosen);
      row.onclick = () => choose(found);
      row.onkeydown = (event) => event.key === "Enter" && choose(found);
      return row;
    }),
  );
}

function show(state) {
  const { status, summary, preview } = (newest = state);
  const isScan = status.job === "ct";
  document.title = state.input ? `${state.input} · sinoflow` : "sinoflow";
  byId("input").textContent = [state.input, summary?.input.target, summary?.device.name]
    .filter(Boolean)
    .join("  ·  ");
  say("state", status.state, false);
  showFigures(status);
  document.body.classList.toggle("scan", isScan);
  byId("controls").hidden = !isScan;
  if (isScan) showControls(status.live);
  byId("no-preview").hidden = preview.serial > 0;
  if (preview.serial) showPicture("preview", `preview.png?${preview.serial}`);
  showDetections(state);
  const warnings = (summary?.warnings ?? []).slice(-5);
  byId("warnings").replaceChildren(...warnings.map((warning) => element("li", warning)));
}

async function change(route, body) {
  try {
    const reply = await fetch(route, { method: "POST", body });
    say("answer", reply.ok ? "That shows in the next preview." : await reply.text(), !reply.ok);
  } catch {
    say("answer", "The job did not answer.", true);
  }
}

async function poll() {
  try {
    show(await (await fetch("state")).json());
  } catch {
    say("state", "ended, or out of reach", true);
  }
  setTimeout(poll, PAUSE_MS);
}

document.body.onclick = ({ target, offsetX, offsetY }) =>
  target.matches(".scan #preview") &&
  change("click", `${offsetX / target.clientWidth} ${offsetY / target.clientHeight}`);
byId("controls").onchange = ({ target }) =>
  change("set", `${target.name}=${target.value.trim() || "auto"}`);
byId("controls").onsubmit = (event) => event.preventDefault();
poll();
