// Types for the `playbridge` global, which playbridge.js defines.

export interface Playbridge {
  /** False in a release build, where every call here does nothing. */
  readonly active: boolean;
  /** The seed of a launched game. */
  readonly seed?: number;
  /** Shows an object, or what a function returns, under this name. A game that exposes anything shows only that. */
  expose(name: string, value: object | (() => unknown)): void;
  /** Registers a command for `call` steps. If it returns a promise, frames run until that settles. */
  command(name: string, run: (args: Record<string, any>) => unknown): void;
  /** Names one of the game's inputs, and the standard key that gives it. */
  input(name: string, key?: string): void;
  /** Lets a runtime inside the page supply the game's state, commands and input names. */
  guest(hooks: Guest): void;
  /** Dials again after another page has replaced this one. */
  connect(): void;
  /** EmptySock: hands over the engine's exports, where they are not on `window.EmptySockEngine`. */
  emptysock(engine: object): void;
  /** EmptySock: names a particle emitter, or with null forgets it. */
  emitter(name: string, emitter: { options: object } | null): void;
  /** EmptySock: hands over the navmesh, or with null takes it back. */
  navmesh(navmesh: { findPath(from: Point, to: Point): unknown; nearestNode(point: Point): unknown } | null): void;
}

export interface Point {
  x: number;
  y: number;
}

export interface Guest {
  engine?: string;
  /** Capabilities to add to the page's, and those of the page's that do not hold for this runtime. */
  capabilities?: string[];
  lacks?: string[];
  /** The root of the state. It is asked for after every frame that has a condition to check. */
  state?(): object;
  /** Replaces a value, where writing into what `state` returned would not. */
  set?(path: (string | number)[], value: unknown): void | Promise<void>;
  inputs?(): string[];
  input?(name: string, isDown: boolean): void;
  /** Told of each key after its DOM event, by its DOM code. */
  key?(code: string, isDown: boolean): void;
  /** Takes typed text, in place of key events. */
  text?(text: string): void;
  /** Draws the present frame again, just before a picture is taken. */
  redraw?(): void;
  commands?(): string[];
  call?(name: string, args: Record<string, any>): unknown;
  screen?(): string | undefined;
  seed?(seed: number): void;
  /** Further kinds of query. */
  queries?: Record<string, (query: any) => unknown>;
}

declare global {
  var playbridge: Playbridge;
  /** Read once, when the client loads. */
  var playbridgeSettings: { port?: number; inRelease?: boolean } | undefined;
}
