// Turns the places in a traceback into places in the game's own source files.

const PLACE = /\b(https?:\/\/[^\s()]+):(\d+):(\d+)(?=\)?$)/gm;
const MAP_COMMENT = /\/\/[#@] sourceMappingURL=(\S+)\s*$/;
const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

const { open: openRequest, send: sendRequest } = XMLHttpRequest.prototype;
const { getEntriesByName } = Performance.prototype;
const sourceMaps = new Map();

/** Blocks, since a traceback is needed within the frame that threw. */
function fetchNow(address) {
  const request = new XMLHttpRequest();
  openRequest.call(request, "GET", address, false);
  sendRequest.call(request);
  return request.status === 200 ? request.responseText : "";
}

/** The numbers in one segment of a map's `mappings`, as ECMA-426 encodes them. */
function segmentNumbers(segment) {
  const numbers = [];
  let [value, shift] = [0, 0];
  for (const character of segment) {
    const digit = BASE64.indexOf(character);
    value |= (digit & 31) << shift;
    shift += 5;
    if (digit & 32) continue;
    numbers.push(value & 1 ? -(value >>> 1) : value >>> 1);
    value = shift = 0;
  }
  return numbers;
}

/** For each line of a script, its segments as `[column, source, source line, source column]`, all counted from 0. */
function mappedLines(mappings) {
  const last = [0, 0, 0, 0];
  return mappings.split(";").map((line) => {
    last[0] = 0;
    return (line ? line.split(",") : []).map((segment) =>
      segmentNumbers(segment)
        .slice(0, 4)
        .map((change, index) => (last[index] += change)),
    );
  });
}

function loadSourceMap(address) {
  const script = fetchNow(address);
  // A file that was saved again after it loaded has the map of other code.
  const loadedSize = getEntriesByName.call(performance, address)[0]?.decodedBodySize;
  if (loadedSize && loadedSize !== new Blob([script]).size) return null;
  const link = MAP_COMMENT.exec(script)?.[1];
  if (!link) return null;
  const mapAddress = new URL(link, address);
  const { sources, sourceRoot, mappings } = JSON.parse(fetchNow(mapAddress));
  const folder = sourceRoot ? sourceRoot.replace(/\/?$/, "/") : "";
  const base = mapAddress.protocol === "data:" ? address : mapAddress;
  return { sources: sources.map((source) => new URL(folder + source, base).href), lines: mappedLines(mappings) };
}

function sourceMapOf(address) {
  if (!sourceMaps.has(address)) {
    try {
      const isOwn = address.startsWith(`${location.origin}/`) && !address.includes("/node_modules/");
      sourceMaps.set(address, isOwn ? loadSourceMap(address) : null);
    } catch {
      sourceMaps.set(address, null);
    }
  }
  return sourceMaps.get(address);
}

/** Give it each text only once: a dev server has a source file and its script at one address. */
export function throughSourceMaps(text) {
  return text.replace(PLACE, (place, address, line, column) => {
    const map = sourceMapOf(address);
    const segment = map?.lines[line - 1]?.findLast(([start]) => start < column);
    return segment?.length === 4 ? `${map.sources[segment[1]]}:${segment[2] + 1}:${segment[3] + 1}` : place;
  });
}
