// Scripts and assets that did not load. Each is logged once, as an error if the game needs it.
import { listenFirst } from "./console.js";
import { log } from "./logs.js";
import { afterSet, native, wrap, wrapClass } from "./native.js";

// Analytics, advertising and social widgets. Many players block them, and a machine with no network never gets them.
const OPTIONAL_SITES = `addthis.com addtoany.com carbonads.com clarity.ms cloudflareinsights.com disqus.com
  doubleclick.net facebook.com facebook.net flattr.com gaug.es goatcounter.com zgo.at google-analytics.com
  googlesyndication.com googletagmanager.com googletagservices.com apis.google.com hm.baidu.com cnzz.com
  hotjar.com ko-fi.com mc.yandex.ru plausible.io sharethis.com statcounter.com twitter.com x.com umami.is
  buttons.github.io ghbtns.com discord.com vimeo.com youtube.com youtube-nocookie.com`.split(/\s+/);
const LOOPBACK = /^(([\w-]+\.)*localhost|127(\.\d+){3}|\[::1\])$/;
// What the browser and its tools ask for, and the game does not.
const UNUSED_FILE = /(^|\/)(favicon|apple-touch-icon)[^/]*$|\.(map|webmanifest)$|\/manifest\.json$/;
const FILE_NAME = /\.\w{1,8}$/;

const failedAddresses = new Set();
const foreignScripts = [];
let resourceObserver;

export const isOptionalSite = (address) =>
  OPTIONAL_SITES.some((site) => `.${URL.parse(address)?.hostname}`.endsWith(`.${site}`));

/** `isNeeded` is for a file on another site: code and what code asks for are, and a page's fonts and badges are not. */
export function loadFailed(address, isNeeded) {
  const url = URL.parse(address, document.baseURI);
  if (!url || failedAddresses.has(url.href) || UNUSED_FILE.test(url.pathname)) return;
  failedAddresses.add(url.href);
  const isOwn = !url.host || url.origin === location.origin || LOOPBACK.test(url.hostname);
  const shown = url.host ? url.href : `a ${url.protocol} address`;
  const counts = isOwn || (isNeeded && !isOptionalSite(url));
  if (counts && url.origin !== location.origin && url.pathname.endsWith(".js")) foreignScripts.push(url.href);
  else log(counts ? "error" : "warn", `Could not load ${shown}`);
}

const libraryOf = (address) => address.replace(/[?#].*|.*\//g, "").replace(/([.-](min|v?\d+))*\.js$/, "");

/** A page may follow a CDN's script with `window.jQuery || document.write(...)`, which loads its own copy. */
function judgeForeignScripts() {
  for (const address of foreignScripts.splice(0)) {
    const isCopy = ({ src }) => !failedAddresses.has(src) && libraryOf(src) === libraryOf(address);
    const isReplaced = [...document.scripts].some((script) => script.src.startsWith(location.origin) && isCopy(script));
    log(isReplaced ? "warn" : "error", `Could not load ${address}`);
  }
}

function onElementError({ target, isTrusted }) {
  if (!isTrusted || !(target instanceof Element)) return;
  // An empty address is how a game lets go of an image or a sound.
  const address = (target.getAttribute("src") ?? target.getAttribute("href") ?? target.currentSrc)?.trim();
  if (!address) return;
  if (target.localName === "link") {
    if (/stylesheet|modulepreload/i.test(target.rel)) loadFailed(address, /module/i.test(target.rel));
  } else if (target.localName === "source") {
    // The browser goes on to the next source, if there is one.
    if (!target.parentNode || target.matches(":last-of-type")) loadFailed(address, true);
  } else {
    loadFailed(address, target.localName !== "img" || !target.isConnected);
  }
}

/** An element outside the document tells nobody else of its error. */
const watchElement = (element) => native.listen.call(element, "error", onElementError, true);

/** A request for a file that is not there. What an API answers is for the game to judge. */
function checkRequest(address, method, status) {
  const isFile = /^get$/i.test(method) && FILE_NAME.test(URL.parse(address, document.baseURI)?.pathname ?? "");
  if (isFile && status >= 400) loadFailed(address, true);
}

function checkResources(entries) {
  for (const { name, initiatorType, responseStatus } of entries) {
    // These have no element: a module's imports, and what a style sheet names. A frame fires no `error`.
    const isSilent = /^(script|css|iframe)$/.test(initiatorType);
    if (responseStatus >= 400 && isSilent) loadFailed(name, initiatorType === "script");
  }
}

/** Takes in the failures that the browser has seen and not yet announced. */
export function collectFailedLoads() {
  checkResources(resourceObserver.takeRecords());
  if (foreignScripts.length) judgeForeignScripts();
}

export function watchAssets() {
  resourceObserver = new PerformanceObserver((entries) => checkResources(entries.getEntries()));
  resourceObserver.observe({ type: "resource" });
  listenFirst("error", (event) => {
    // Of a module that failed, the import that is missing is the better news, so it goes first.
    checkResources(resourceObserver.takeRecords());
    onElementError(event);
  });
  for (const { prototype } of [HTMLImageElement, HTMLMediaElement, HTMLSourceElement])
    afterSet(prototype, "src", watchElement);
  for (const name of ["Image", "Audio"]) {
    wrapClass(name, (original, args, subclass) => {
      const element = Reflect.construct(original, args, subclass);
      watchElement(element);
      return element;
    });
  }
  wrap(globalThis, "fetch", (original, self, args) =>
    original.apply(self, args).then((response) => {
      checkRequest(response.url, args[1]?.method ?? args[0]?.method ?? "get", response.status);
      return response;
    }),
  );
  wrap(XMLHttpRequest.prototype, "open", (original, request, args) => {
    original.apply(request, args);
    const check = () => checkRequest(request.responseURL, args[0], request.status);
    native.listen.call(request, "load", check, { once: true, capture: true });
  });
}
