/**
 * Presses F10 `count` times, resting `restMs` between. Gives, for each, the time from the key until the frame that
 * shows the new line in the source and the new stop's variables has been painted.
 */
export const timeSteps = (window, count, restMs = 0) =>
  window.page.evaluate(
    async ({ count, restMs }) => {
      const attribute = (name) => document.querySelector(`[${name}]`)?.getAttribute(name);
      const shown = (before) =>
        new Promise((resolve) => {
          const observer = new MutationObserver(() => {
            const halt = attribute('data-halt');
            if (!halt || halt === before || attribute('data-shown-halt') !== halt || !attribute('data-current-line'))
              return;
            observer.disconnect();
            // A message posted from a frame's callback is delivered once that frame is painted.
            const { port1, port2 } = new MessageChannel();
            port1.onmessage = resolve;
            requestAnimationFrame(() => port2.postMessage(0));
          });
          observer.observe(document.body, {
            subtree: true,
            attributeFilter: ['data-halt', 'data-shown-halt', 'data-current-line'],
          });
        });
      const times = [];
      while (times.length < count) {
        if (restMs) await new Promise((rested) => setTimeout(rested, restMs));
        const painted = shown(attribute('data-halt'));
        const start = performance.now();
        dispatchEvent(new KeyboardEvent('keydown', { key: 'F10' }));
        await painted;
        times.push(performance.now() - start);
      }
      return times;
    },
    { count, restMs },
  );
