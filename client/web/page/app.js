// Connects the parts of the page. It polls the status, and fetches pictures while the page is visible.
import { recall, remember } from "./address.js";
import { Chain } from "./chain.js";
import { Cuts } from "./cuts.js";
import { download, find, setOptions, setText, sleep } from "./dom.js";
import { Editor } from "./editor.js";
import { drawTable } from "./marks.js";
import { Outputs } from "./outputs.js";
import { Panel } from "./panel.js";
import { SIDES, ask, askArrays, askJson, coalesced } from "./server.js";
import { TablePane, hasOneRow, positionOf, showReadings } from "./table.js";
import { makeTabs } from "./tabs.js";
import { TimePanel } from "./time_panel.js";
import { Trends } from "./trends.js";
import { Viewer } from "./viewer.js";

const STATUS_MS = 1000;
const RETRY_MS = 300;
const MEASUREMENTS_MS = 150; // numbers that change faster cannot be read
const IDLE_S = 2;
const SHORTCUTS = {
  " ": "pause", o: "overlay", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "zoom-fit", 1: "zoom-one",
  c: "draw-crop", w: "draw-window", l: "draw-caliper", t: "draw-target",
};

const choices = { stream: find("#stream"), output: find("#output") };

let status = null;
let statusFailure = null;
let shownTopic = null;
let picture = null;
let pictureTime = 0;
const lastTables = new Map(); // by output, each with the `time` of its picture
let pictureFailure = null;
let paused = null; // the number of the snapshot that the server keeps for us, or true until we know it
let requests = 0;
let shownRequest = 0; // answers to earlier requests are out of date

const currentStream = () => status?.streams.find((stream) => stream.name === choices.stream.value);
const topic = () => currentStream() && choices.output.value && `${choices.stream.value}/${choices.output.value}`;
const tableOf = (output) => picture?.tables.find((table) => table.output === output?.name);

// An average has a table only with some frames, and a chain that fails has none. `age` says how old the last one is.
function lastTableOf(output) {
  const table = lastTables.get(output?.name);
  return table && { ...table, age: (pictureTime - table.time) / 1000 };
}

// The state that the page reports

function diagnose() {
  const stream = currentStream();
  if (statusFailure) return ["bad", statusFailure.status ? "No daemon" : "No connection", statusFailure.message];
  if (!status) return ["", "Connecting"];
  if (!stream && choices.stream.value) return ["", "No frame yet", `Waiting for the stream ${choices.stream.value}.`];
  if (!stream) return ["", "No frame yet", "The daemon is running. Start a camera, or try: rimlight send --pattern --fps 30"];
  if (!choices.output.value) return ["bad", "No output", `No output takes the stream ${stream.name}.`];
  if (pictureFailure) return ["bad", "No picture", pictureFailure.message];
  if (paused) return ["", "Paused"];
  if (!picture) return ["", "No frame yet", `Waiting for the next frame of ${stream.name}.`];
  const cause = status.last_loss?.includes(` of ${stream.name} `) ? `: ${status.last_loss}` : "";
  const age = (performance.now() - pictureTime) / 1000;
  if (!picture.result && !tableOf(outputs.selected) && cause) return ["bad", `No result${cause}`];
  if (age < IDLE_S) return ["good", "Live"];
  if (stream.idle_s + IDLE_S < age) return ["bad", `Frames arrive, but give no picture${cause}`];
  return ["", `No frame for ${Math.round(age)} s`];
}

function showState() {
  const [className, title, detail] = diagnose();
  find("#state").className = className;
  setText(find("#state"), title);
  find("#notice").hidden = !detail;
  setText(find("#notice h2"), detail ? title : "");
  setText(find("#notice p"), detail ?? "");
  setText(find("#pause"), paused ? "Resume" : "Pause");
  find("#pause").disabled = !picture && !paused;
  find("#controls").disabled = !outputs.mayChange || !status || !choices.output.value;
  for (const control of document.querySelectorAll(".changes")) control.disabled = !outputs.mayChange || !currentStream();
}

// Pictures

const showMeasurements = coalesced(async () => {
  const side = picture?.raw ?? picture?.result;
  for (const panel of panels) panel.show(picture?.[panel.name]);
  const selected = viewer.showsTable ? outputs.selected : undefined;
  tablePane.show(selected, lastTableOf(selected), editor.target);
  const followed = timePanel.output;
  const needsStrip = followed && outputs.columnsOf(followed)?.includes("x") && !(followed === selected && hasOneRow(followed));
  showReadings(needsStrip && followed, lastTableOf(followed), timePanel.row, editor.target);
  if (viewer.showsCuts) cuts.show(picture?.[viewer.probedSide] ?? picture?.raw, picture?.probed, viewer.visible());
  setText(find("#frame"), side?.frame ?? "");
  setText(find("#meta"), side ? (side.meta ?? "no metadata") : "");
  if (picture?.raw) chain.setFrame((outputs.raw = picture.raw));
  await sleep(MEASUREMENTS_MS);
});

function drawMarks(pane) {
  editor.draw(pane);
  for (const output of outputs.drawn) {
    if (tableOf(output)) drawTable(pane, tableOf(output), outputs.colourOf(output.name));
  }
}

// The selected output, and the other tables that are drawn or shown as numbers.
function selection() {
  const isShown = (output) => output === timePanel.output || outputs.drawn.includes(output);
  const others = outputs.tables.filter((output) => output !== outputs.selected && isShown(output) && outputs.columnsOf(output).includes("x"));
  return { topic: topic(), tables: others.map((output) => output.name).join() };
}

function showPicture(next) {
  if (next?.shot !== picture?.shot) pictureTime = performance.now();
  picture = next;
  if (!picture) lastTables.clear();
  for (const table of picture?.tables ?? []) lastTables.set(table.output, { ...table, time: pictureTime });
  for (const name of lastTables.keys()) if (!outputs.named(name)) lastTables.delete(name);
  viewer.show(picture);
  showMeasurements();
  document.dispatchEvent(new CustomEvent("picture", { detail: picture }));
}

// Asks about the frame that is shown. If the page is not paused and that frame is gone, asks about a newer
// one.
async function askAboutShownFrame(question) {
  try {
    return await question({ shot: picture.shot });
  } catch (failure) {
    if (failure.status !== 410 || Number.isInteger(paused)) throw failure;
    return question(selection());
  }
}

// Returns the picture, if there is one to show. Without a `topic`, it fetches the frame that is shown.
async function fetchPicture(extra = {}) {
  const request = ++requests;
  const query = Object.assign(viewer.query(), ...panels.map((panel) => panel.query()), extra);
  try {
    const next = await (extra.topic ? askArrays("picture", query) : askAboutShownFrame((which) => askArrays("picture", { ...query, ...which })));
    if (request < shownRequest || (extra.topic && extra.topic !== topic())) return;
    pictureFailure = null;
    if (!next) return;
    shownRequest = request;
    showPicture({ ...next, probed: [query.probe_x, query.probe_y] });
    return next;
  } catch (failure) {
    if (request >= shownRequest) pictureFailure = failure;
    await sleep(RETRY_MS);
  } finally {
    showState();
  }
}

// Fetches the same frame again, unless a newer frame arrives first.
const refresh = coalesced(async () => {
  const request = requests;
  if (!paused) await sleep(60);
  if (!picture || paused === true || shownRequest > request) return;
  await fetchPicture();
});

function dropRequests() {
  shownRequest = ++requests;
  pictureFailure = null;
}

async function togglePause() {
  dropRequests();
  paused = paused ? null : true;
  const kept = paused && (await fetchPicture({ keep: 1 }));
  paused &&= kept?.shot;
  showState();
}

async function save(side) {
  try {
    const response = await askAboutShownFrame((which) => ask("frame.tif", { side, ...which }, { waits: true }));
    const name = response.headers.get("Content-Disposition")?.split('"')[1];
    if (!name) throw new Error("it is no longer available; wait for the next frame");
    download(name, new Blob([response.body]));
  } catch (failure) {
    alert(`The frame was not saved: ${failure.message}`);
  }
}

async function followPictures() {
  for (;;) {
    if (document.hidden || paused || !topic()) await sleep(50);
    else await fetchPicture({ ...selection(), seen: picture?.shot ?? 0 });
  }
}

// The daemon

function showChoices() {
  if (!status) {
    shownTopic = null;
    return chain.show(undefined);
  }
  // The page stays with its stream while that is absent, so that it never shows another camera in its place.
  const names = status.streams.map((stream) => stream.name).sort();
  const wanted = recall("stream") || names[0];
  setOptions(choices.stream, wanted && !names.includes(wanted) ? [wanted, ...names] : names);
  if (wanted) remember("stream", (choices.stream.value = wanted));
  outputs.show(status, currentStream()?.name);
  viewer.showsTable = outputs.tables.includes(outputs.selected);
  timePanel.choose(outputs);
  chain.show(outputs.selected);
  if (topic() !== shownTopic) forgetPicture();
  else viewer.show(picture);
  shownTopic = topic();
  showMeasurements();
}

function onChoice() {
  showChoices();
  showState();
}

function forgetPicture() {
  dropRequests();
  paused = null;
  showPicture(null);
}

async function checkAccess() {
  const refusal = await ask("access").then(() => null, (failure) => failure);
  outputs.mayChange = !refusal;
  find("#access").hidden = !refusal;
  find("#access label").hidden = refusal?.status !== 401;
  setText(find("#access p"), refusal?.message ?? "");
  showState();
}

// The descriptors are fetched again when the daemon or its stages in use have changed.
const versionOf = (of) => of && [of.instance, ...of.outputs.map((output) => output.chain.replace(/ \S+=\S+/g, ""))].join();

async function fetchStatus() {
  try {
    const next = await askJson("status");
    if (versionOf(next) !== versionOf(status)) {
      const stages = await askJson("stages");
      chain.setStages(stages);
      outputs.setStages(stages);
      await checkAccess();
    }
    if (next.instance === status?.instance && next.uptime_s < status.uptime_s) return;
    [status, statusFailure] = [next, null];
  } catch (failure) {
    [status, statusFailure] = [null, failure];
  }
  setText(find("#device"), status?.device.name ?? "");
  onChoice();
}

async function followStatus() {
  for (;;) {
    if (!document.hidden) {
      await fetchStatus();
      trends.add(status, currentStream());
    }
    await sleep(topic() ? STATUS_MS : RETRY_MS);
  }
}

// Event handlers

const outputs = new Outputs(fetchStatus, onChoice);
const editor = new Editor(outputs);
const viewer = new Viewer(refresh, editor, drawMarks);
const panels = SIDES.map((side) => new Panel(side, refresh, () => save(side)));
const chain = new Chain(fetchStatus);
const tablePane = new TablePane();
const timePanel = new TimePanel(onChoice, () => editor.target);
const cuts = new Cuts();
const trends = new Trends();
Object.assign(editor, { viewer, onTarget: showMeasurements });

makeTabs((id) => {
  viewer.showsCuts = id === "cuts";
  viewer.redraw();
  refresh();
  showMeasurements();
  timePanel.draw();
  trends.draw();
});
choices.stream.onchange = () => {
  remember("stream", choices.stream.value);
  onChoice();
};
find("#target-here").onclick = () => editor.setTarget(positionOf(lastTableOf(timePanel.output), timePanel.row) ?? editor.target);
find("#pause").onclick = togglePause;
find("#access").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", find("#access input").value.replace(/[^!-~]/g, ""));
  checkAccess();
};
document.onkeydown = (event) => {
  const typing = event.target.matches(event.key === " " ? "input, textarea, select, button" : "input:not([type=checkbox]), textarea, select");
  const id = SHORTCUTS[event.key.toLowerCase()];
  if (!id || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  find(`#${id}`).click();
};

followStatus();
followPictures();
