// Three strips: one painted afresh each frame, one never cleared, and one made from the frame before.
const canvas = document.querySelector("canvas");
const gl = canvas.getContext("webgl2", { antialias: false });
const program = gl.createProgram();
const sources = {
  [gl.VERTEX_SHADER]:
    "attribute vec2 at; varying vec2 uv; void main() { uv = at / 2. + .5; gl_Position = vec4(at, 0, 1); }",
  [gl.FRAGMENT_SHADER]: `precision highp float; uniform vec4 add; uniform sampler2D from; varying vec2 uv;
    void main() { gl_FragColor = vec4(texture2D(from, uv).rgb, 1) + add; }`,
};
for (const [kind, source] of Object.entries(sources)) {
  const shader = gl.createShader(kind);
  gl.shaderSource(shader, source);
  gl.compileShader(shader);
  gl.attachShader(program, shader);
}
gl.linkProgram(program);
gl.useProgram(program);
gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
gl.bufferData(gl.ARRAY_BUFFER, new Float32Array([-1, -1, 3, -1, -1, 3]), gl.STATIC_DRAW);
gl.enableVertexAttribArray(0);
gl.vertexAttribPointer(0, 2, gl.FLOAT, false, 0, 0);
gl.blendFunc(gl.ONE, gl.ONE);
gl.enable(gl.BLEND);

function surface() {
  const [texture, framebuffer] = [gl.createTexture(), gl.createFramebuffer()];
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texStorage2D(gl.TEXTURE_2D, 1, gl.RGBA8, 1, 1);
  gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  return { texture, framebuffer };
}

const [black, fresh, collected, even, odd] = Array.from({ length: 5 }, surface);
const colour = new Float32Array(4);

function paint(target, source, add, { clears = false, x = 0 } = {}) {
  gl.bindFramebuffer(gl.FRAMEBUFFER, target?.framebuffer ?? null);
  gl.viewport(x, 0, 50, 150);
  if (target) gl.viewport(0, 0, 1, 1);
  if (clears) gl.clear(gl.COLOR_BUFFER_BIT);
  gl.bindTexture(gl.TEXTURE_2D, source.texture);
  colour.set([...add, 0].map((part) => part / 255));
  gl.uniform4fv(gl.getUniformLocation(program, "add"), colour);
  gl.drawArrays(gl.TRIANGLES, 0, 3);
  colour.fill(1);
  console.assert(gl.getParameter(gl.TEXTURE_BINDING_2D) === source.texture);
}

let frame = 0;
requestAnimationFrame(function loop() {
  frame++;
  const [now, before] = frame % 2 ? [odd, even] : [even, odd];
  paint(fresh, black, [frame, 0, 0], { clears: true });
  paint(collected, black, [0, 1, 0]);
  paint(now, before, [0, 0, 2], { clears: true });
  [fresh, collected, now].forEach((source, strip) => paint(null, source, [0, 0, 0], { x: strip * 50 }));
  requestAnimationFrame(loop);
});

playbridge.expose("frame", () => frame);
playbridge.command("read", () => {
  const pixel = new Uint8Array(4);
  gl.bindFramebuffer(gl.FRAMEBUFFER, fresh.framebuffer);
  gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
  return pixel[0];
});
playbridge.command("copy", () => {
  const pen = document.createElement("canvas").getContext("2d");
  pen.drawImage(canvas, 0, 0);
  return pen.getImageData(0, 0, 1, 1).data[0];
});
playbridge.command("misuse", () => {
  try {
    gl.uniform4fv(null, undefined);
  } catch (error) {
    return error.name;
  }
});
