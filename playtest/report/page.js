// Shows the story that is embedded in the page. Whatever came from a game enters the document only as text nodes.

const $ = (id) => document.getElementById(id);
const story = JSON.parse($("story").textContent);
const { scenes, plots, failure, failed_scene: failed } = story;
const last = scenes.length - 1;

const LOG_ROWS = 300;
const MAX_DOTS = 80;
const BRIEF_PERCENT = 1;
const PLAY_INTERVAL = 300;
const TONES = {
  launch: "idle",
  wait: "idle",
  until: "check",
  expect: "check",
  picture: "check",
  set: "edit",
  call: "edit",
};

// A game that counts no frames, or a run that took none, is laid out by step.
const byFrame = scenes.every((scene) => scene.frame !== null) && scenes[last].frame > scenes[0].frame;
const endOf = (scene) => (byFrame ? scene.frame : (scene.step ?? -1) + 1);
const startOf = (scene) => (byFrame ? scene.start : (scene.step ?? 0));
const origin = endOf(scenes[0]);
const extent = endOf(scenes[last]) - origin || 1;
const percent = (time) => (100 * (time - origin)) / extent;

let current = 0;
let wantsText = location.hash === "#text";
let timer = null;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

const aside = (text) => element("p", "aside", text);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const short = (number) => String(Number(Math.abs(number) < 1 ? number.toPrecision(3) : number.toFixed(3)));
const toneOf = (index) => (failure && index === failed ? "fault" : (TONES[scenes[index].op] ?? "input"));
const caption = (scene) => `${scene.op} ${scene.detail}`;
const placeOf = (scene) => (scene.step === null ? "launch" : `steps[${scene.step}]`);

function drawHeader() {
  document.body.classList.toggle("failed", Boolean(failure));
  $("verdict").textContent = story.verdict[0].toUpperCase() + story.verdict.slice(1);
  $("name").textContent = story.name;
  $("note").textContent = story.note;
  $("held-back").textContent = story.held_back.length ? `Held back: ${story.held_back.join("; ")}` : "";
  $("about").textContent = [
    story.game,
    story.exact ? `seed ${story.seed}` : "not exact: another run may differ",
    (story.steps_run < story.steps ? `${story.steps_run.toLocaleString("en")} of ` : "") + count(story.steps, "step"),
    ...(story.frame === null ? [] : [count(story.frame, "frame")]),
  ].join(" · ");
  if (story.invariants.length) $("invariants").append("Invariants: ", element("code", "", story.invariants.join("; ")));
  $("logs").parentElement.hidden = !scenes.some((scene) => scene.logs);
  if (!failure) return;
  $("failure").hidden = false;
  $("message").textContent = failure.message;
  $("hint").textContent = failure.hint;
  $("facts").append(...failure.facts.map((fact) => element("li", "", fact)));
  $("output").hidden = !story.output.length;
  $("output").lastElementChild.textContent = story.output.join("\n");
}

function drawStep(scene, index) {
  const skipped = index ? scene.step - (scenes[index - 1].step ?? -1) - 1 : 0;
  const row = element(
    "button",
    `step ${toneOf(index)}`,
    element("span", "number", scene.step ?? ""),
    element("span", "words", element("b", "", scene.op), ` ${scene.detail}`),
    element("span", "frame", scene.frame ?? ""),
  );
  Object.assign(row, { title: caption(scene), tabIndex: -1, onclick: () => go(index) });
  $("steps").append(...(skipped ? [aside(`${count(skipped, "step")} not shown`)] : []), row);

  const [from, to] = [percent(startOf(scene)), percent(endOf(scene))];
  const words = element("span", "", scene.op === "press" ? scene.detail : caption(scene));
  const span = element("div", `span ${toneOf(index)}`, words);
  span.classList.toggle("instant", from === to);
  span.classList.toggle("brief", to - from < BRIEF_PERCENT);
  span.title = caption(scene);
  Object.assign(span.style, { left: `${from}%`, width: `${to - from}%` });
  $("track").append(span);
  return [row, span];
}

function drawAxis() {
  const decade = 10 ** Math.floor(Math.log10(Math.max(1, extent / 6)));
  const gap = [1, 2, 5, 10].map((factor) => factor * decade).find((each) => extent / each <= 7);
  for (let time = Math.ceil(origin / gap) * gap; time <= origin + extent; time += gap) {
    $("axis").appendChild(element("span", "", time.toLocaleString("en"))).style.left = `${percent(time)}%`;
  }
  $("unit").textContent = byFrame ? "Timeline, in frames" : "Timeline, in steps";
}

// Returns a function that marks the current scene on the plot.
function drawPlot(plot) {
  const known = plot.values.filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const height = (value) => (high === low ? 50 : 100 * ((high - value) / (high - low)));
  const points = plot.values.map((value, index) =>
    value === null ? "" : `${percent(endOf(scenes[index]))},${height(value)}`,
  );
  const dots = (some) => some.map((point) => point && `M${point}h0`).join("");
  const curve = points.map((point, index) => point && (points[index - 1] ? `L${point}` : dots([point]))).join("");
  const dot = shape("path", { class: "dot" });
  const chart = shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true });
  if (low < 0 && high > 0) chart.append(shape("path", { class: "zero", d: `M0,${height(0)}h100` }));
  if (points.length <= MAX_DOTS) chart.append(shape("path", { class: "dots", d: dots(points) }));
  chart.append(shape("path", { class: "curve", d: curve }), dot);

  const close = Object.assign(element("button", "", "×"), { onclick: () => togglePlot(plot) });
  close.setAttribute("aria-label", `Remove the plot of ${plot.path}`);
  const name = element("code", "", ...plot.path.split(/(?=[.[])/).flatMap((part) => [part, element("wbr", "")]));
  const range = element("small", "", known.length ? `${short(low)} to ${short(high)}` : "");
  const reading = element("output", "");
  const label = element("div", "label", close, element("div", "", name, range, reading));
  $("plots").append(element("div", "lane", label, element("div", "field", chart)));
  return () => {
    reading.textContent = points[current] ? short(plot.values[current]) : "–";
    dot.setAttribute("d", dots([points[current]]));
  };
}

let plotMarkers = [];

function drawPlots() {
  $("plots").replaceChildren();
  plotMarkers = plots.filter((plot) => plot.open).map(drawPlot);
  const closed = plots.flatMap((plot, index) => (plot.open ? [] : [new Option(plot.path, index)]));
  $("add").replaceChildren(new Option("Add a plot", ""), ...closed);
  $("add").disabled = !closed.length;
}

function togglePlot(plot) {
  plot.open = !plot.open;
  drawPlots();
  show(current);
}

function showStage() {
  const source = scenes.findLast((scene, index) => index <= current && scene.shot);
  const { screen, picture } = source?.shot ?? {};
  const asText = screen !== undefined && (wantsText || picture === undefined);
  $("screen").hidden = !asText;
  $("screen").textContent = screen ?? "";
  $("picture").hidden = asText || picture === undefined;
  if (picture !== undefined) $("picture").src = story.pictures[picture];
  $("switch").hidden = screen === undefined || picture === undefined;
  $("switch").textContent = asText ? "Picture" : "Text";
  const stale = source ? `No picture of this step. This one is from ${placeOf(source)}.` : "The game showed nothing.";
  $("stale").textContent = source === scenes[current] ? "" : stale;
}

function changeRow([path, ...exact]) {
  const rounded = exact.map((text) => (/^-?\d+\.\d{6,}/.test(text) ? short(Number(text)) : text));
  const [old, now] = Number(rounded[0] ?? NaN) === Number(rounded[1] ?? NaN) ? exact : rounded;
  const values = element("span", "", now === null ? element("span", "absent", "gone") : element("span", "new", now));
  if (current) values.prepend(element("span", "old", old === null ? "+ " : `${old} → `));
  values.title = exact.map((text) => text ?? "absent").join(" → ");
  return element("div", "change", element("span", "", path), values);
}

function showChanges({ step, changes = [], more_changes: more, state }) {
  const remarks = [
    more && `and ${count(more, "other")}`,
    state === "unread" && "The game's state could not be read.",
    state === "partial" && "The state is too large to compare whole.",
    !state && !changes.length && (step === null ? "The state is empty." : "Nothing changed."),
  ];
  $("changes-title").textContent = step === null ? "State at launch" : "What this step changed";
  $("changes").replaceChildren(...changes.map(changeRow), ...remarks.filter(Boolean).map(aside));
}

function logRow({ text, level = "info", frame, count: times }, scene) {
  const words = element("span", "", times ? `${text} (×${times})` : text);
  const row = element("div", "log", element("span", "frame", frame ?? scene.frame ?? ""), words);
  row.classList.toggle("now", scene === scenes[current]);
  row.dataset.level = level;
  return row;
}

function showLogs() {
  const rows = [];
  let index = current;
  for (; index >= 0 && rows.length < LOG_ROWS; index--) {
    const { logs = [], more_logs: more } = scenes[index];
    rows.unshift(...logs.map((line) => logRow(line, scenes[index])));
    if (more) rows.unshift(aside(`${count(more, "line")} not shown`));
  }
  if (index >= 0) rows.unshift(aside("Go back for earlier lines."));
  $("logs").replaceChildren(...(rows.length ? rows : [aside("Nothing has been logged.")]));
  $("logs").scrollTop = $("logs").scrollHeight;
}

function show(index) {
  const [before] = marks[current];
  for (const mark of marks[current]) mark.removeAttribute("aria-current");
  current = Math.max(0, Math.min(last, index));
  for (const mark of marks[current]) mark.setAttribute("aria-current", "step");

  // The list is one stop for Tab, and scrolls by itself without moving the page.
  const [scene, [row], list] = [scenes[current], marks[current], $("steps")];
  before.tabIndex = -1;
  row.tabIndex = 0;
  if (list.contains(document.activeElement)) row.focus({ preventScroll: true });
  const bottom = row.offsetTop + row.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, bottom));

  $("place").replaceChildren(element("b", "", placeOf(scene)), scene.frame === null ? "" : ` · frame ${scene.frame}`);
  $("previous").disabled = current === 0;
  $("next").disabled = current === last;
  $("head").style.left = `${percent(endOf(scene))}%`;
  for (const mark of plotMarkers) mark();
  showStage();
  showChanges(scene);
  showLogs();
}

function setPlaying(playing) {
  clearInterval(timer);
  if (playing && current === last) show(0);
  timer = playing ? setInterval(() => (current + 1 < last ? show : go)(current + 1), PLAY_INTERVAL) : null;
  $("play").textContent = playing ? "Pause" : "Play";
}

function go(index) {
  setPlaying(false);
  show(index);
}

// Picks the step that was running at the pointer's time, or one that took no time if the pointer is on its mark.
function scrub(event) {
  if (event.buttons !== 1 || !event.target.closest(".field")) return;
  const { left, width } = $("track").getBoundingClientRect();
  const time = origin + ((event.clientX - left) / width) * extent;
  const marked = marks.findIndex(([, span]) => span.contains(event.target));
  const index = marked >= 0 ? marked : scenes.findIndex((scene) => endOf(scene) >= time);
  go(index < 0 ? last : index);
}

function switchView() {
  wantsText = !wantsText;
  showStage();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === $("add")) return;
  const move = (direction) => () => go(current + direction * (event.shiftKey ? 10 : 1));
  const action = {
    arrowleft: move(-1),
    arrowright: move(1),
    home: () => go(0),
    end: () => go(last),
    p: () => setPlaying(!timer),
    t: switchView,
    f: failure && (() => go(failed)),
    // Elsewhere these scroll.
    ...($("steps").contains(event.target) && { arrowup: move(-1), arrowdown: move(1) }),
  }[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
}

drawHeader();
drawAxis();
drawPlots();
const marks = scenes.map(drawStep);
show(failure ? failed : 0);

addEventListener("keydown", onKey);
$("lanes").onpointerdown = $("lanes").onpointermove = scrub;
$("previous").onclick = () => go(current - 1);
$("next").onclick = () => go(current + 1);
$("to-failure").onclick = () => go(failed);
$("play").onclick = () => setPlaying(!timer);
$("switch").onclick = switchView;
$("add").onchange = () => togglePlot(plots[$("add").value]);
