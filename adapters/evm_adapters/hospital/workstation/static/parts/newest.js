/** Runs `task` for one value at a time. Values that arrive meanwhile are skipped, but for the newest. */
export function newestOnly(task) {
  let [waiting, running] = [[], false];
  return async (value) => {
    waiting = [value];
    if (running) return;
    running = true;
    try {
      while (waiting.length) await task(waiting.pop());
    } finally {
      running = false;
    }
  };
}
