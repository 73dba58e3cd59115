// CSS animations, transitions and `element.animate` on game time. While the game is paused each one has a playback
// rate of almost 0, which unlike `pause()` leaves `animation-play-state` in charge, and a frame moves it on by hand.
import { isHidden, native, onListen, within, wrap } from "./native.js";

const ANIMATION_EVENTS = /^(webkit)?(animation|transition)|^finish$/i;
const ANIMATION_HANDLERS = Object.keys(HTMLElement.prototype).filter((name) => ANIMATION_EVENTS.test(name.slice(2)));
const RATE = Object.getOwnPropertyDescriptor(Animation.prototype, "playbackRate");
const TIME = Object.getOwnPropertyDescriptor(Animation.prototype, "currentTime");
// At exactly 0, Chromium shows an animation at its start when a style pauses it.
const CRAWL = 1e-9;
const REAL_FRAME_MS = 1000;

// For each animation that is held, its own playback rate and the time that it is held at.
const heldAnimations = new Map();
const shadowRoots = new Set();
const knownRoots = new WeakSet();
const { deref } = WeakRef.prototype;
let isListenedFor = false;
let hasNews = false;

/** Notes that the browser has an event to send about this animation. */
function announce(animation) {
  hasNews ||= isListenedFor || Boolean(animation.onfinish);
  for (
    let node = animation.effect?.target;
    node && !hasNews;
    node = node.parentNode ?? (node instanceof ShadowRoot ? node.host : node.defaultView)
  )
    hasNews = ANIMATION_HANDLERS.some((name) => node[name]);
}

function holdAnimation(animation) {
  if (/^(finished|idle)$/.test(animation.playState) || !(animation.timeline instanceof DocumentTimeline)) return;
  const rate = RATE.get.call(animation);
  heldAnimations.set(animation, { rate, at: TIME.get.call(animation) });
  RATE.set.call(animation, rate * CRAWL);
}

function freeAnimation(animation) {
  if (!heldAnimations.has(animation)) return false;
  const { rate, at } = heldAnimations.get(animation);
  RATE.set.call(animation, rate);
  if (animation.playState !== "idle") TIME.set.call(animation, at);
  return heldAnimations.delete(animation);
}

/** A document lists none of the animations in its shadow roots. */
function allAnimations() {
  const animations = document.getAnimations();
  for (const reference of shadowRoots) {
    const root = deref.call(reference);
    if (!root) shadowRoots.delete(reference);
    else if (root.isConnected) animations.push(...root.getAnimations());
  }
  return animations;
}

/** Finds the shadow roots that the page's markup declared. */
export function findShadowRoots(root = document) {
  for (const { shadowRoot } of root.querySelectorAll("*")) {
    if (!shadowRoot) continue;
    noteShadowRoot(shadowRoot);
    findShadowRoots(shadowRoot);
  }
}

function noteShadowRoot(root) {
  if (!knownRoots.has(root)) shadowRoots.add(new WeakRef(root));
  knownRoots.add(root);
  return root;
}

/** Stops the animations that have begun since the last call, and lets go of those that were cancelled. */
export function holdAnimations() {
  for (const animation of allAnimations()) {
    if (heldAnimations.has(animation)) continue;
    holdAnimation(animation);
    if (heldAnimations.has(animation)) announce(animation);
  }
  for (const animation of heldAnimations.keys()) {
    if (animation.playState === "idle" && freeAnimation(animation)) announce(animation);
  }
}

export function freeAnimations() {
  for (const animation of heldAnimations.keys()) freeAnimation(animation);
}

/** Whether the page is now owed an event. */
export function stepAnimations(milliseconds) {
  holdAnimations();
  for (const [animation, hold] of [...heldAnimations]) {
    const { rate, at: from } = hold;
    if (animation.playState !== "running" || !animation.effect || !rate) continue;
    const { endTime, delay, duration } = animation.effect.getComputedTiming();
    const lap = (moment) => (moment < delay ? -1 : Math.floor((moment - delay) / duration));
    const sum = from + milliseconds * rate;
    // Rounding must not put the end of a 1000 ms animation into frame 61.
    const to = Math.abs(sum - Math.round(sum)) < 0.01 ? Math.round(sum) : sum;
    const ends = rate > 0 ? to >= endTime : to <= 0;
    if (ends || lap(to) !== lap(from)) announce(animation);
    if (ends && freeAnimation(animation)) animation.finish();
    else TIME.set.call(animation, (hold.at = to));
  }
  return hasNews;
}

/** The browser sends animation events only as it draws, so a page that listens for them waits until it has. */
export async function animationEventsSent() {
  holdAnimations();
  if (!hasNews) return;
  hasNews = false;
  if (!isHidden()) await within(REAL_FRAME_MS, new Promise(native.requestAnimationFrame));
}

export function takeOverAnimations() {
  onListen((_, type) => (isListenedFor ||= ANIMATION_EVENTS.test(type)));
  wrap(Element.prototype, "attachShadow", (original, host, args) => noteShadowRoot(original.apply(host, args)));
  // The page's own code sees and changes the true playback rate and time.
  const unheld = (original, animation, args) => {
    const wasHeld = freeAnimation(animation);
    try {
      return original.apply(animation, args);
    } finally {
      if (wasHeld) holdAnimation(animation);
    }
  };
  for (const name of ["play", "finish"]) wrap(Animation.prototype, name, unheld);
  for (const [property, accessors] of Object.entries({ playbackRate: { ...RATE }, currentTime: { ...TIME } })) {
    for (const name of ["get", "set"]) wrap(accessors, name, unheld);
    Object.defineProperty(Animation.prototype, property, accessors);
  }
  // These two would change the rate only at the next real frame.
  wrap(Animation.prototype, "updatePlaybackRate", (original, animation, [rate]) => {
    if (heldAnimations.has(animation)) animation.playbackRate = rate;
    else original.call(animation, rate);
  });
  wrap(Animation.prototype, "reverse", (original, animation) => {
    if (!heldAnimations.has(animation)) return original.call(animation);
    animation.playbackRate *= -1;
    animation.play();
  });
}
