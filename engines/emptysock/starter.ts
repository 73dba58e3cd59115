import { CameraSystem, Game, RenderPipeline, ViewportSystem } from "@emptysock/engine";
// The IDE resolves the active tab's imports from the project's root, so this path goes by way of the root.
import { $export } from "$path";

const WIDTH = $width;
const HEIGHT = $height;

// A hot reload runs this file again in the same window.
let replaced = false;
Object.assign(window, { __es_before_reload__: () => (replaced = true) });

async function start(): Promise<void> {
  const renderer = new RenderPipeline();
  await renderer.init({ width: WIDTH, height: HEIGHT });
  document.body.append(renderer.canvas);
  const camera = new CameraSystem();
  camera.attach(renderer.stage);

  const game = Game.create();
  game.attachRenderer(renderer);
  game.input.attach(window);
  const viewport = game.services.get(ViewportSystem);
  viewport.init({ designWidth: WIDTH, designHeight: HEIGHT }, { renderTarget: renderer, cameraSystem: camera });
  await game.loadScene($scene);

  let before = performance.now();
  requestAnimationFrame(function frame(now) {
    if (replaced) {
      game.input.detach();
      viewport.destroy();
      renderer.canvas.remove();
      return;
    }
    const seconds = Math.min(Math.max(now - before, 0) / 1000, 0.05);
    before = now;
    game.update(seconds);
    camera.update(seconds);
    requestAnimationFrame(frame);
  });
}

void start();
