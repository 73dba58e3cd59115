// A stand-in for the EmptySock IDE's preview, after apps/ide/src/services/PlayRunner.ts and its CanvasPreview.tsx.

const control = (id) => document.getElementById(id);
const tell = (message) => document.querySelector("iframe")?.contentWindow.postMessage(message, "*");
const blobUrl = (text, type) => URL.createObjectURL(new Blob([text], { type }));
let pendingReload;

async function build(format) {
  const { code, error = "" } = await (await fetch(`build?format=${format}&debug=${control("debug").checked}`)).json();
  control("errors").textContent = error;
  return code;
}

async function hotReload() {
  const code = await build("iife");
  if (code) tell({ type: "es-hot-reload", code });
}

/** Each Play is a new, sandboxed `blob:` iframe. */
async function play() {
  clearTimeout(pendingReload);
  document.querySelector("iframe")?.remove();
  const code = await build("esm");
  if (!code) return;
  const page = `<!doctype html>
<body style="margin: 0"><canvas id="game-canvas" width="640" height="360"></canvas>
<script src="${location.origin}/frame.js"></script>
<script type="module" src="${location.origin}/engine.js"></script>
<script type="module" src="${blobUrl(code, "text/javascript")}"></script>`;
  const frame = Object.assign(document.createElement("iframe"), { title: "Preview", width: 640, height: 360 });
  frame.sandbox = "allow-scripts allow-same-origin";
  frame.src = blobUrl(page, "text/html");
  // CanvasPreview.tsx: a debug build is hot-reloaded half a second after Play, though nothing has changed.
  if (control("debug").checked) frame.onload = () => (pendingReload = setTimeout(hotReload, 500));
  document.body.append(frame);
}

control("play").onclick = play;
control("reload").onclick = hotReload;
control("cap").onchange = ({ target }) => tell({ type: "set-fps-cap", cap: Number(target.value) });
play();
