// As much of a WebGL context's state as decides what a call draws on and what it reads.
import { ALL_BUFFERS, COLOR, DEPTH, EVERYTHING, STENCIL } from "./drawqueue.js";

const [READ_FRAMEBUFFER, DRAW_FRAMEBUFFER] = [0x8ca8, 0x8ca9];
const [SCISSOR_TEST, DEPTH_TEST, STENCIL_TEST, RASTERIZER_DISCARD] = [0xc11, 0xb71, 0xb90, 0x8c89];
const [TEXTURE0, BACK, COLOR_ATTACHMENT0] = [0x84c0, 0x405, 0x8ce0];
const [ACTIVE_TEXTURE, FRAMEBUFFER_BINDING, READ_FRAMEBUFFER_BINDING] = [0x84e0, 0x8ca6, 0x8caa];
// For the parameters that ask for the 2D and the cube texture, what those are bound to.
const TEXTURE_BINDINGS = { 0x8069: 0xde1, 0x8514: 0x8513 };
const DEPTH_ATTACHMENTS = { 0x8d00: DEPTH, 0x8d20: STENCIL, 0x821a: DEPTH | STENCIL };
const READS_EVERYTHING = { target: undefined, writes: 0, wipes: 0, reads: EVERYTHING };

export class GlState {
  drawsOn = null;
  #readsFrom = null;
  #unit = TEXTURE0;
  /** By unit and kind. */
  #textures = new Map();
  #enabled = new Set();
  /** The buffers that a mask keeps from being written whole. */
  #masked = 0;
  /** For each texture or renderbuffer, the framebuffer that it was first attached to. */
  #owners = new WeakMap();
  /** For each framebuffer, which buffers it has been given. */
  #buffers = new WeakMap();
  /** Framebuffers that share an attachment, or draw to only some of theirs. Nothing drawn on them is left out. */
  #tangled = new Set();
  #sampled = null;

  #sampledFramebuffers() {
    return (this.#sampled ??= [...this.#textures.values()].map((each) => this.#owners.get(each)).filter(Boolean));
  }

  #effect(writes, wipes, reads) {
    const target = this.drawsOn;
    if (this.#tangled.has(target)) return READS_EVERYTHING;
    const present = target ? (this.#buffers.get(target) ?? 0) : ALL_BUFFERS;
    return { target, writes: writes & present, wipes: wipes & present, reads };
  }

  #mask(buffer, isOpen) {
    this.#masked = isOpen ? this.#masked & ~buffer : this.#masked | buffer;
  }

  #attach(binding, point, image) {
    const framebuffer = binding === READ_FRAMEBUFFER ? this.#readsFrom : this.drawsOn;
    if (!framebuffer || !image) return READS_EVERYTHING;
    const owner = this.#owners.get(image) ?? framebuffer;
    if (owner !== framebuffer) this.#tangled.add(owner).add(framebuffer);
    this.#owners.set(image, owner);
    this.#buffers.set(framebuffer, this.#buffers.get(framebuffer) | (DEPTH_ATTACHMENTS[point] ?? COLOR));
    this.#sampled = null;
    return READS_EVERYTHING;
  }

  /** What `getParameter` would give, if that is known here. Phaser 3 asks each time that it changes a text. */
  parameter(name) {
    if (name === ACTIVE_TEXTURE) return this.#unit;
    if (name === FRAMEBUFFER_BINDING) return this.drawsOn;
    if (name === READ_FRAMEBUFFER_BINDING) return this.#readsFrom;
    if (Object.hasOwn(TEXTURE_BINDINGS, name)) return this.#textures.get(this.#slot(TEXTURE_BINDINGS[name])) ?? null;
  }

  #slot(binding) {
    return this.#unit * 0x10000 + binding;
  }

  /** Follows one call, by the `kind` that `kindOf` gives it, and returns its effect on framebuffers if it has one. */
  follow(kind, args) {
    const [first, second] = args;
    switch (kind) {
      case "draw": {
        const tested = (this.#enabled.has(DEPTH_TEST) && DEPTH) | (this.#enabled.has(STENCIL_TEST) && STENCIL);
        return this.#effect(COLOR | tested, 0, this.#sampledFramebuffers());
      }
      case "clear": {
        const isPartial = this.#enabled.has(SCISSOR_TEST) || this.#enabled.has(RASTERIZER_DISCARD);
        return this.#effect(first & ALL_BUFFERS, isPartial ? 0 : first & ~this.#masked, []);
      }
      case "clearBuffer":
        return this.#effect(ALL_BUFFERS, 0, []);
      case "blitFramebuffer":
        return this.#effect(args[8] & ALL_BUFFERS, 0, [this.#readsFrom]);
      case "copyTex":
        return { ...READS_EVERYTHING, reads: [this.#readsFrom] };
      case "generateMipmap":
        return { ...READS_EVERYTHING, reads: this.#sampledFramebuffers() };
      case "framebufferTextureLayer":
        return this.#attach(first, second, args[2]);
      case "attach":
        return this.#attach(first, second, args[3]);
      case "drawBuffers":
        if (first[0] !== (this.drawsOn ? COLOR_ATTACHMENT0 : BACK) || first.length > 1) this.#tangled.add(this.drawsOn);
        return READS_EVERYTHING;
      case "deleteFramebuffer":
        if (first === this.drawsOn) this.drawsOn = null;
        if (first === this.#readsFrom) this.#readsFrom = null;
        return null;
      case "bindFramebuffer":
        if (first !== READ_FRAMEBUFFER) this.drawsOn = second ?? null;
        if (first !== DRAW_FRAMEBUFFER) this.#readsFrom = second ?? null;
        return null;
      case "bindTexture":
        this.#textures.set(this.#slot(first), second);
        this.#sampled = null;
        return null;
      case "deleteTexture":
        for (const [slot, texture] of this.#textures) if (texture === first) this.#textures.delete(slot);
        this.#sampled = null;
        return null;
      case "activeTexture":
        this.#unit = first;
        return null;
      case "enable":
      case "disable":
        this.#enabled[kind === "enable" ? "add" : "delete"](first);
        return null;
      case "colorMask":
        return this.#mask(COLOR, args.every(Boolean));
      case "depthMask":
        return this.#mask(DEPTH, first);
      case "stencilMask":
        return this.#mask(STENCIL, (first & 0xff) === 0xff);
      case "stencilMaskSeparate":
        return this.#mask(STENCIL, false);
      default:
        return null;
    }
  }
}

/** Methods that mean the same to `GlState` share a kind. Any other is its own. */
export function kindOf(method) {
  if (/^(multiDraw|draw(Arrays|Elements|RangeElements))/.test(method)) return "draw";
  if (/^framebuffer(Texture2D|Renderbuffer)$/.test(method)) return "attach";
  return /^(clearBuffer|copyTex|drawBuffers)/.exec(method)?.[0] ?? method;
}
