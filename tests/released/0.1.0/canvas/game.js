// Starfall: catch the stars and dodge the rocks. Space starts a round, and the arrow keys move the basket.
// The game knows nothing of playbridge, which finds the variables below by itself.

const canvas = document.querySelector("canvas");
const pen = canvas.getContext("2d");
const keys = new Set();

const basket = { x: 320, y: 440, width: 80 };
let scene = "title";
let score = 0;
let lives = 3;
let best = Number(localStorage.getItem("best"));
let falling = [];
let lastTime = performance.now();

function startRound() {
  [scene, score, lives, falling] = ["playing", 0, 3, []];
}

function drop() {
  if (scene !== "playing") return;
  const kind = Math.random() < 0.25 ? "rock" : "star";
  falling.push({ kind, x: 20 + Math.random() * 600, y: -10, speed: 120 + Math.random() * 120 });
}

function update(seconds) {
  const direction = keys.has("ArrowRight") - keys.has("ArrowLeft");
  basket.x = Math.min(600, Math.max(40, basket.x + direction * 360 * seconds));
  for (const item of falling) {
    item.y += item.speed * seconds;
    if (item.y < basket.y || Math.abs(item.x - basket.x) > basket.width / 2) continue;
    if (item.kind === "star") score++;
    else lives--;
  }
  falling = falling.filter((item) => item.y < basket.y);
  if (lives > 0) return;
  scene = "over";
  best = Math.max(best, score);
  localStorage.setItem("best", best);
}

function write(text, x, y, size, align) {
  Object.assign(pen, { fillStyle: "#f2f4ff", font: `${size}px sans-serif`, textAlign: align });
  pen.fillText(text, x, y);
}

function draw() {
  pen.fillStyle = "#161b36";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  for (const { kind, x, y } of falling) {
    pen.fillStyle = kind === "star" ? "#ffd75e" : "#8b8fa3";
    pen.beginPath();
    pen.arc(x, y, kind === "star" ? 8 : 13, 0, 2 * Math.PI);
    pen.fill();
  }
  pen.fillStyle = "#58c7a4";
  pen.fillRect(basket.x - basket.width / 2, basket.y, basket.width, 14);
  write(`Score ${score}`, 16, 30, 20, "left");
  write(`Lives ${lives}`, 624, 30, 20, "right");
  if (scene === "playing") return;
  write(scene === "title" ? "Starfall" : `Game over. Best ${best}`, 320, 210, 44, "center");
  write("Press space to play", 320, 260, 20, "center");
}

function frame(now) {
  if (scene === "playing") update((now - lastTime) / 1000);
  lastTime = now;
  draw();
  requestAnimationFrame(frame);
}

addEventListener("keydown", ({ code }) => {
  keys.add(code);
  if (code === "Space" && scene !== "playing") startRound();
});
addEventListener("keyup", ({ code }) => keys.delete(code));
setInterval(drop, 500);
draw();
requestAnimationFrame(frame);
