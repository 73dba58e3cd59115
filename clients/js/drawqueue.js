// The WebGL calls of one context that have been put off, and which of their drawing can still be seen.
//
// Calls always run in their order. The only ones ever left out are draws and clears whose pixels are all cleared
// again before anything reads them, so what is shown or read back is what it would have been.

export const [COLOR, DEPTH, STENCIL] = [0x4000, 0x100, 0x400];
export const ALL_BUFFERS = COLOR | DEPTH | STENCIL;
/** Stands for every framebuffer among what a call reads. */
export const EVERYTHING = Symbol("everything");

/**
 * A call is `{method, self, args, frame, effect}`. An effect may have:
 * - `target`: the framebuffer that it changes, null for the canvas's;
 * - `writes`: which of the target's buffers it may change, and `wipes`: those that it replaces whole;
 * - `reads`: the other framebuffers whose contents it may use.
 */
export class DrawQueue {
  calls = [];

  /** Goes back from the newest call, noting which buffers will be wiped before they are read. */
  #dropUnseen() {
    const doomed = new Map();
    for (let index = this.calls.length - 1; index >= 0; index--) {
      const call = this.calls[index];
      if (!call.effect) continue;
      const { target, writes, wipes, reads } = call.effect;
      const unseen = doomed.get(target) ?? 0;
      if (writes && !(writes & ~unseen)) {
        call.method = call.effect = null;
        continue;
      }
      if (writes) doomed.set(target, (unseen & ~writes) | wipes);
      if (reads !== EVERYTHING) for (const source of reads) doomed.delete(source);
      else for (const source of doomed.keys()) if (source) doomed.delete(source);
    }
  }

  /** Runs the calls from before this frame, or all. Says whether any of them drew. */
  run(frame = undefined) {
    this.#dropUnseen();
    const first = this.calls.findIndex((call) => call.frame === frame);
    let drew = false;
    for (const { method, self, args, effect } of this.calls.splice(0, first < 0 ? Infinity : first)) {
      drew ||= Boolean(effect?.writes);
      try {
        if (method) Reflect.apply(method, self, args);
      } catch (error) {
        reportError(error);
      }
    }
    return drew;
  }
}
