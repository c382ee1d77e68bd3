// Requests to the server. The token travels in a header: a cookie would also reach every other port of this host.

export function takeTokenFromAddress() {
  const found = location.hash.match(/^#token=([\w-]+)$/);
  if (found) {
    keepToken(found[1]);
    history.replaceState(null, "", "#/examinations");
  }
}

export const token = () => localStorage.getItem("token") ?? "none";
export const keepToken = (value) => localStorage.setItem("token", value);

export class Refusal extends Error {
  constructor(message, status, field = null) {
    super(message);
    this.name = "Refusal";
    this.status = status;
    this.field = field;
  }
}

const noAnswer = () => new Refusal("The workstation does not answer. Is evm serve running?", 0);
const cancelled = () => new DOMException("Cancelled", "AbortError");
export const SIGN_IN = "../sign-in/";

let held = null;
let patient = {};

/** The server refuses to change an examination that has gone to another patient than this one. */
export const writeOnlyTo = (record) => (patient = record ? { "Evm-Patient": record } : {});

/** Makes requests wait. The function that it gives then sends them, or drops them. */
export function holdRequests() {
  const { promise, resolve, reject } = Promise.withResolvers();
  held = promise;
  promise.catch(() => {});
  return (send) => {
    held = null;
    send ? resolve() : reject(cancelled());
  };
}

export async function request(path, { headers, ...options } = {}) {
  if (!path.startsWith(SIGN_IN)) await held;
  const response = await fetch(`api/${path}`, {
    ...options,
    headers: { ...headers, ...patient, Authorization: `Bearer ${token()}` },
  }).catch((error) => {
    throw error.name === "AbortError" ? error : noAnswer();
  });
  if (!response.ok && response.status !== 304)
    throw new Refusal(await response.text(), response.status, response.headers.get("Evm-Field"));
  return response;
}

/** The last answer that had an ETag. A screen that asks for it again gets no body until it has changed. */
let last = {};

export async function get(path) {
  const known = last.path === path && last;
  const response = await request(path, { headers: known ? { "If-None-Match": known.tag } : {} });
  if (response.status === 304) return known.value;
  const [tag, value] = [response.headers.get("ETag"), await response.json()];
  if (tag) last = { path, tag, value };
  return value;
}

const sendJson =
  (method) =>
  async (path, value = {}) => {
    const headers = { "Content-Type": "application/json" };
    return (await request(path, { method, headers, body: JSON.stringify(value) })).json();
  };
export const post = sendJson("POST");
export const put = sendJson("PUT");

/**
 * `onProgress` gets the share that has been sent, and null at the end. `signal` cancels only until all of the file
 * has gone: after that the server takes it whatever the browser does, so the answer is waited for.
 */
export function upload(path, file, fields = {}, { signal, onProgress = () => {} } = {}) {
  const query = new URLSearchParams(Object.entries({ file: file.name, ...fields }).filter(([, value]) => value));
  const transfer = new XMLHttpRequest();
  const cancel = () => transfer.abort();
  return new Promise((resolve, reject) => {
    transfer.open("POST", `api/${path}/upload?${query}`);
    transfer.setRequestHeader("Authorization", `Bearer ${token()}`);
    for (const header of Object.entries(patient)) transfer.setRequestHeader(...header);
    transfer.upload.onprogress = ({ loaded, total }) => {
      dispatchEvent(new Event("uploading")); // Holds off the lock, under which another person could end it.
      onProgress(loaded / total);
    };
    transfer.upload.onload = () => signal?.removeEventListener("abort", cancel);
    transfer.onload = ({ target: { status, responseText } }) =>
      status === 200 ? resolve(JSON.parse(responseText)) : reject(new Refusal(responseText, status));
    transfer.onerror = () => reject(noAnswer());
    transfer.onabort = () => reject(cancelled());
    signal?.addEventListener("abort", cancel);
    onProgress(0);
    transfer.send(file);
  }).finally(() => onProgress(null));
}

export async function download(path, name) {
  const href = URL.createObjectURL(await (await request(path)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function socket(path) {
  const address = new URL(`api/${path}`, location.href.replace(/^http/, "ws"));
  return Object.assign(new WebSocket(address, ["bearer", token()]), { binaryType: "arraybuffer" });
}

/** A frame arrives as one line of JSON and then its JPEG, so that the two cannot be mismatched. */
export async function unpackFrame(buffer) {
  const bytes = new Uint8Array(buffer);
  const end = bytes.indexOf(10);
  const bitmap = await createImageBitmap(new Blob([bytes.subarray(end + 1)]));
  return { ...JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))), bitmap };
}

export const getFrame = async (path) => unpackFrame(await (await request(path)).arrayBuffer());
