// Starts the client, and defines the `playbridge` global that playbridge.d.ts describes.
import { findShadowRoots, takeOverAnimations } from "./animations.js";
import { collectFailedLoads, watchAssets } from "./assets.js";
import { pinAudio } from "./audio.js";
import { watchCallbacks } from "./callbacks.js";
import { pinClocks } from "./clocks.js";
import { answerDialogs, captureLogs, firstUncaught } from "./console.js";
import { takeOverRandom } from "./random.js";
import { game } from "./game.js";
import { takeOverGamepads } from "./gamepad.js";
import { inexactThings, noteStart, watchRealTime } from "./inexact.js";
import { repeatKey } from "./input.js";
import { KEYS } from "./keys.js";
import { offerToLauncher, tellLauncher } from "./launcher.js";
import { Link } from "./link.js";
import { trackLoads } from "./loading.js";
import { log } from "./logs.js";
import { native } from "./native.js";
import { pinObservers } from "./observers.js";
import { settle } from "./play.js";
import { takeOverPointer } from "./pointer.js";
import { answer, hello } from "./queries.js";
import { watchRefusals } from "./refusals.js";
import { errorsRelayed } from "./relay.js";
import { keepWebGlPictures, revealCanvas, watchCanvasText } from "./screen.js";
import { advance, haltIfIdle, setPaused, takeOverTime, time } from "./time.js";
import { hidePort } from "./values.js";
import { postponeDrawing } from "./webgl.js";

// A launched game's calendar starts here, plus a second per seed, since games seed their generators from the date.
const EPOCH = Date.UTC(2025, 0, 1, 12);
// A page whose `load` waits on a slow site has still had time to start its game.
const LOAD_MS = 10_000;

/** Whether this is a developer's own page: served from a loopback port, or the preview inside a desktop IDE. */
function isDevelopment() {
  const isPreview = location.protocol === "blob:" && window !== top;
  const address = isPreview ? location.pathname : location.href;
  // Packaged apps are served from `localhost` too, but with no port.
  const served = /^https?:\/\/(([\w-]+\.)*localhost|127\.0\.0\.1|\[::1\]):\d+\//;
  return served.test(address) || (isPreview && /^(tauri:\/\/|https?:\/\/tauri\.)localhost\//.test(address));
}

function pageLoaded() {
  return new Promise((resolve) => {
    if (document.readyState === "complete") resolve();
    addEventListener("load", resolve);
    addEventListener("DOMContentLoaded", () => native.setTimeout(resolve, LOAD_MS));
  });
}

/** Brings a launched game to frame 0. A runtime that needs frames in order to load gets them first. */
async function boot({ awaitGuest, paused }) {
  findShadowRoots();
  await settle();
  const thrown = firstUncaught();
  if (thrown !== null) haltIfIdle(thrown);
  while (awaitGuest && !game.guest.state && time.halted === null) {
    await advance();
    await settle();
  }
  revealCanvas();
  noteStart();
  inexactThings();
  await errorsRelayed(true);
  collectFailedLoads();
  time.frame = 0;
  setPaused(paused);
}

/** A step that reloads the page ends its play. One that would leave for another site, as by a link, does not go. */
function onNavigate(event, play) {
  const { url, sameDocument } = event.destination;
  if (!play || sameDocument || event.downloadRequest !== null) return;
  if (new URL(url).origin === location.origin) return play.end("game-quit", `The page is loading ${url}`);
  event.preventDefault();
  log("warn", `The page was kept from leaving for ${url}`);
}

function activate(settings, api) {
  const { launch, seed = Math.floor(Math.random() * 2 ** 31) } = settings;
  const link = new Link({
    port: settings.port,
    hello: () => hello(settings),
    answer,
    onGreeted: () => tellLauncher("greeted"),
    onLost: () => launch || setPaused(false),
  });
  takeOverTime(launch && EPOCH + (seed % 1e7) * 1000);
  takeOverAnimations();
  takeOverRandom(seed, Boolean(launch));
  captureLogs(!settings.headless);
  watchRefusals();
  takeOverPointer();
  takeOverGamepads(Boolean(launch));
  time.onFrame.push(repeatKey);
  watchAssets();
  answerDialogs(() => launch || link.playing);
  watchCanvasText();
  globalThis.navigation?.addEventListener("navigate", (event) => onNavigate(event, link.playing));
  if (launch) {
    if (settings.isFolder) hidePort();
    pinClocks();
    pinAudio();
    pinObservers();
    postponeDrawing(!settings.headless);
    trackLoads();
    watchRealTime();
    watchCallbacks();
    offerToLauncher(api, settings);
  } else {
    keepWebGlPictures();
  }
  const ready = pageLoaded().then(() => launch && boot(settings));
  api.connect = () => void ready.then(() => link.connect());
}

export function start(given) {
  const settings = { ...given, ...(given.launch ? {} : globalThis.playbridgeSettings) };
  // A person can steer a launched window to any site, where a seeded `crypto` would be a danger.
  const isChosen = settings.launch ? location.origin === new URL(settings.url).origin : settings.inRelease;
  const api = {
    active: Boolean(isChosen || (!settings.isRelease && isDevelopment())),
    seed: settings.seed,
    expose: (name, value) => void game.exposed.set(name, value),
    command: (name, run) => void game.commands.set(name, run),
    input(name, key = name) {
      if (!KEYS.has(key)) throw new TypeError(`playbridge.input: ${key} is not a standard key name, such as "space"`);
      game.inputs.set(name, key);
    },
    guest: (hooks) => void (game.guest = hooks),
    connect() {},
  };
  globalThis.playbridge = api;
  if (api.active) activate(settings, api);
}
