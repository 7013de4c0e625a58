// Connects the parts of the page. It polls the status, and fetches pictures while the page is visible.
import { Chain } from "./chain.js";
import { find, setOptions, setText } from "./dom.js";
import { Panel } from "./panel.js";
import { SIDES, ask, askJson, askPicture, coalesced } from "./server.js";
import { showTable } from "./table.js";
import { Trends } from "./trends.js";
import { Viewer } from "./viewer.js";

const STATUS_MS = 1000;
const RETRY_MS = 300;
const MEASUREMENTS_MS = 100; // numbers that change faster cannot be read
const IDLE_S = 2;
const SHORTCUTS = { " ": "pause", o: "overlay", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "zoom-fit", 1: "zoom-one" };

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const choices = { stream: find("#stream"), output: find("#output") };
const wanted = new URLSearchParams(location.hash.slice(1));

let status = null;
let statusFailure = null;
let mayChange = false;
let picture = null;
let pictureTime = 0;
let pictureFailure = null;
let paused = null; // the number of the snapshot that the server keeps for us, or true until we know it
let requests = 0;
let shownRequest = 0; // answers to earlier requests are out of date

const currentStream = () => status?.streams.find((stream) => stream.name === choices.stream.value);
const topic = () => currentStream() && choices.output.value && `${choices.stream.value}/${choices.output.value}`;

// The state that the page reports

function diagnose() {
  const stream = currentStream();
  if (statusFailure) return ["bad", statusFailure.status ? "No daemon" : "No connection", statusFailure.message];
  if (!status) return ["", "Connecting"];
  if (!stream) return ["", "No frame yet", "The daemon is running. Start a camera, or try: rimlight send --pattern --fps 30"];
  if (!choices.output.value) return ["bad", "No output", `No output takes the stream ${stream.name}.`];
  if (pictureFailure) return ["bad", "No picture", pictureFailure.message];
  if (paused) return ["", "Paused"];
  if (!picture) return ["", "No frame yet", `Waiting for the next frame of ${stream.name}.`];
  const cause = status.last_loss?.includes(` of ${stream.name} `) ? `: ${status.last_loss}` : "";
  const age = (performance.now() - pictureTime) / 1000;
  if (!picture.result && !picture.table && cause) return ["bad", `No result${cause}`];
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
  find("#controls").disabled = !mayChange || !status || !choices.output.value;
}

// Pictures

const showMeasurements = coalesced(async () => {
  const side = picture?.raw ?? picture?.result;
  for (const panel of panels) panel.show(picture?.[panel.name]);
  showTable(picture?.table);
  setText(find("#frame"), side?.frame ?? "");
  setText(find("#meta"), side ? (side.meta ?? "no metadata") : "");
  if (picture?.raw) chain.sliderMax = 4 * Math.max(Math.abs(picture.raw.white), 1);
  await sleep(MEASUREMENTS_MS);
});

function showPicture(next) {
  if (next?.shot !== picture?.shot) pictureTime = performance.now();
  picture = next;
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
    return question({ topic: topic() });
  }
}

// Returns the picture, if there is one to show. Without a `topic`, it fetches the frame that is shown.
async function fetchPicture(extra = {}) {
  const request = ++requests;
  const query = Object.assign(viewer.query(), ...panels.map((panel) => panel.query()), extra);
  try {
    const next = await (extra.topic ? askPicture(query) : askAboutShownFrame((which) => askPicture({ ...query, ...which })));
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
    const response = await askAboutShownFrame((which) => ask("frame.tif", { side, ...which }, { signal: null }));
    const download = response.headers.get("Content-Disposition")?.split('"')[1];
    if (!download) throw new Error("it is no longer available; wait for the next frame");
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  } catch (failure) {
    alert(`The frame was not saved: ${failure.message}`);
  }
}

async function followPictures() {
  for (;;) {
    if (document.hidden || paused || !topic()) await sleep(50);
    else await fetchPicture({ topic: topic(), seen: picture?.shot ?? 0 });
  }
}

// The daemon

function showChoices() {
  if (!status) return chain.show(undefined);
  const before = topic();
  setOptions(choices.stream, status.streams.map((stream) => stream.name).sort());
  if (status.streams.some((stream) => stream.name === wanted.get("stream"))) choices.stream.value = wanted.get("stream");
  const takes = (output) => !currentStream() || !output.streams.length || output.streams.includes(choices.stream.value);
  const outputs = status.outputs.filter(takes);
  setOptions(choices.output, outputs.map((output) => output.name));
  if (outputs.some((output) => output.name === wanted.get("output"))) choices.output.value = wanted.get("output");
  if (topic() !== before) forgetPicture();
  chain.show(outputs.find((output) => output.name === choices.output.value));
}

function forgetPicture() {
  dropRequests();
  paused = null;
  showPicture(null);
}

async function checkAccess() {
  const refusal = await ask("access").then(() => null, (failure) => failure);
  mayChange = !refusal;
  find("#access").hidden = mayChange;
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
      chain.setStages(await askJson("stages"));
      await checkAccess();
    }
    if (next.instance === status?.instance && next.uptime_s < status.uptime_s) return;
    [status, statusFailure] = [next, null];
  } catch (failure) {
    [status, statusFailure] = [null, failure];
  }
  setText(find("#device"), status?.device.name ?? "");
  showChoices();
  showState();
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

const viewer = new Viewer(refresh);
const panels = SIDES.map((side) => new Panel(side, refresh, () => save(side)));
const chain = new Chain(fetchStatus);
const trends = new Trends();

for (const [key, select] of Object.entries(choices)) {
  select.onchange = () => {
    wanted.set(key, select.value);
    history.replaceState(null, "", `#${wanted}`);
    forgetPicture();
    showChoices();
    showState();
  };
}
find("#pause").onclick = togglePause;
find("#access").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", find("#access input").value.replace(/[^!-~]/g, ""));
  checkAccess();
};
document.onkeydown = (event) => {
  const typing = event.target.matches(event.key === " " ? "input, textarea, select, button" : "input, textarea, select");
  const id = SHORTCUTS[event.key.toLowerCase()];
  if (!id || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  find(`#${id}`).click();
};

followStatus();
followPictures();
