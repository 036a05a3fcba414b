// Calls to the server, whose routes docs/studio.md describes, and watching whether it is there.

import { byId, make } from "./dom.js";

const HEARTBEAT = 2000; // milliseconds
const PATIENCE = 5000;

/** The server understood and said no. Any other failure may pass if tried again. */
export class Refusal extends Error {
  constructor({ error, ...details }) {
    super(error);
    this.details = details;
  }
}

/** No answer came. The page says so in one place, so callers need not. */
export class Silence extends Error {}

/** Fires "back" when the server answers again, and "model" when `about` has changed. */
export const server = new EventTarget();

let lastHeard = 0;

function setAnswering(answering) {
  const isBack = answering && !byId("offline").hidden;
  byId("offline").hidden = answering;
  if (answering) lastHeard = performance.now();
  if (isBack) server.dispatchEvent(new Event("back"));
}

/** Send a file or bytes as they are, and anything else as JSON. The answer is parsed JSON, or else a Blob. */
export async function call(method, path, body, { impatient = false } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob || body instanceof Uint8Array);
  const options = isJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const [start, waiting] = [performance.now(), new AbortController()];
  const timer = impatient && setTimeout(() => waiting.abort(), PATIENCE);
  let response, answer;
  try {
    response = await fetch(`api/${path}`, { method, signal: waiting.signal, ...options });
    const hasJson = response.status !== 204 && response.headers.get("Content-Type") === "application/json";
    answer = await (hasJson ? response.json() : response.blob());
  } catch {
    // A file that has been moved or deleted since it was picked fails just as a stopped server does.
    if (body instanceof File) throw new Error("the studio did not receive it");
    if (lastHeard < start) setAnswering(false);
    throw new Silence("the studio is not answering");
  } finally {
    clearTimeout(timer);
  }
  setAnswering(true);
  if (response.ok) return answer;
  throw [400, 404, 413].includes(response.status) ? new Refusal(answer) : new Error(answer.error ?? response.statusText);
}

export async function download(path, name) {
  const href = URL.createObjectURL(await call("GET", path));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const about = await call("GET", "about");

export async function askAbout() {
  const now = await call("GET", "about", undefined, { impatient: true }).catch(() => about);
  if (now.digest === about.digest && now.model === about.model) return;
  Object.assign(about, now);
  server.dispatchEvent(new Event("model"));
}

async function beat() {
  if (!document.hidden) await askAbout();
  setTimeout(beat, HEARTBEAT);
}
setTimeout(beat, HEARTBEAT);
