// What the IDE runs in its preview before the engine and the game, after apps/ide/src/services/PlayRunner.ts.
{
  const browserRequest = requestAnimationFrame.bind(window);
  let interval = 0;
  let lastFrame = 0;

  // The frame cap. It puts a frame off by way of the global name, whoever holds that by then.
  window.requestAnimationFrame = (callback) =>
    browserRequest((now) => {
      if (now - lastFrame < interval) return window.requestAnimationFrame(callback);
      lastFrame = now;
      callback(now);
    });

  // The frame counter, which keeps a callback pending whatever the game does.
  requestAnimationFrame(function count() {
    requestAnimationFrame(count);
  });

  addEventListener("message", ({ source, data }) => {
    if (source !== parent) return;
    if (data.type === "set-fps-cap") interval = data.cap && 1000 / data.cap;
    if (data.type !== "es-hot-reload") return;
    window.__es_before_reload__?.();
    new Function(data.code)();
  });
}
