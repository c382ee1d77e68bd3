// The live frames and status. The watchdog is here, so that it also catches a server that has stopped.

import { socket, unpackFrame } from "../api.js";

const STALLED_AFTER_MS = 700;
const RECONNECT_MS = 500;

export function watchFeed(path, signal, { onFrame, onStatus, onStall, onLost }) {
  let connection, watchdog;
  let drawn = Promise.resolve();

  async function draw(from, decoding) {
    const frame = await decoding;
    await new Promise(requestAnimationFrame);
    if (signal.aborted) return;
    onFrame(frame);
    clearTimeout(watchdog);
    watchdog = setTimeout(onStall, STALLED_AFTER_MS);
    // The server waits for this, so that frames never queue up on the way.
    if (from.readyState === WebSocket.OPEN) from.send("drawn");
  }
  function connect() {
    if (signal.aborted) return;
    connection = socket(path);
    connection.onmessage = ({ data, target }) => {
      if (typeof data === "string") return onStatus(JSON.parse(data));
      const decoding = unpackFrame(data);
      drawn = drawn.then(() => draw(target, decoding)).catch(() => target.close());
    };
    connection.onclose = () => {
      onLost();
      setTimeout(connect, RECONNECT_MS);
    };
  }
  signal.addEventListener("abort", () => {
    clearTimeout(watchdog);
    connection.close();
  });
  connect();
}
