// Seeded random numbers.
import { wrap } from "./native.js";

let randomState = 0;

/** SplitMix32: a Weyl sequence through an avalanching mix, so that neighbouring seeds give unrelated runs. */
function randomWord() {
  let word = (randomState = (randomState + 0x9e3779b9) | 0);
  word = Math.imul(word ^ (word >>> 16), 0x21f0aaad);
  word = Math.imul(word ^ (word >>> 15), 0x735a2d97);
  return (word ^ (word >>> 15)) >>> 0;
}

export function seedRandom(seed) {
  randomState = seed;
}

/** Also seeds `crypto` if asked, which is fit only for a throwaway profile. */
export function takeOverRandom(seed, withCrypto) {
  seedRandom(seed);
  Math.random = () => ((randomWord() >>> 5) * 2 ** 26 + (randomWord() >>> 6)) / 2 ** 53;
  if (!withCrypto) return;
  wrap(crypto, "getRandomValues", (original, self, [array]) => {
    const bytes = new Uint8Array(original.call(self, array).buffer, array.byteOffset, array.byteLength);
    bytes.set(bytes.map(randomWord));
    return array;
  });
  const digit = (mark) => (mark === "x" ? randomWord() % 16 : 8 + (randomWord() % 4)).toString(16);
  wrap(crypto, "randomUUID", () => "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, digit));
}
