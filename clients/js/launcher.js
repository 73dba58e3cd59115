// The page's side of a launch: what it asks of the browser's driver, and what the driver calls.
import { isOptionalSite, loadFailed } from "./assets.js";
import { callbacksChanged } from "./callbacks.js";
import { choosesState } from "./game.js";
import { within } from "./native.js";
import { relay } from "./relay.js";
import { setPaused, whileFrozen } from "./time.js";
import { scopeSearch } from "./variables.js";
import { drawAll } from "./webgl.js";

// The driver always ends its search, however busy the machine, unless it has gone.
const SEARCH_MS = 60_000;
// The driver adds this function to the window. The game has no use for it.
const signal = globalThis.playbridgeSignal;
delete globalThis.playbridgeSignal;

let endSearch;
let leaving = false;

export const tellLauncher = (news) => signal?.(news);

/** Has the driver search the game's scopes, if they may have changed. */
export async function refreshScopes() {
  if (!signal || choosesState() || !callbacksChanged()) return;
  await whileFrozen(() => {
    signal("search");
    return within(SEARCH_MS, new Promise((resolve) => (endSearch = resolve)));
  });
}

export function offerToLauncher(api, { relaysErrors }) {
  if (relaysErrors) relay.start(() => signal("errors"));
  // Listening first lets the client keep a page that is being restarted from saving on its way out.
  for (const type of ["beforeunload", "pagehide", "visibilitychange", "unload"]) {
    addEventListener(type, (event) => leaving && event.stopImmediatePropagation(), true);
  }
  api.launcher = Object.assign(scopeSearch, {
    end: () => endSearch(),
    log: (level, text, origin) => relay.log(isOptionalSite(origin) ? "warn" : level, text),
    draw: drawAll,
    errorsSent: relay.end,
    loadFailed: (address) => loadFailed(address, true),
    leave() {
      leaving = true;
      setPaused(true);
      window.name = "";
      history.replaceState(null, "");
      scrollTo(0, 0);
      window.localStorage.clear();
      window.sessionStorage.clear();
      return location.origin;
    },
  });
}
