// Calls to the server, whose routes docs/studio.md describes.

import { byId } from "./dom.js";

/** The server understood and said no. Any other failure may pass if tried again. */
export class Refusal extends Error {}

/** Send a file or bytes as they are, and anything else as JSON. The answer is parsed JSON, or else a Blob. */
export async function call(method, path, body) {
  const isJson = body !== undefined && !(body instanceof Blob || body instanceof Uint8Array);
  const options = isJson ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } } : { body };
  const response = await fetch(`api/${path}`, { method, ...options }).catch(() => null);
  // A file that has been moved or deleted since it was picked fails just as a stopped server does.
  if (response || !(body instanceof File)) byId("offline").hidden = response !== null;
  if (!response) throw new Error("the studio did not receive it");
  const hasJson = response.status !== 204 && response.headers.get("Content-Type") === "application/json";
  const answer = await (hasJson ? response.json() : response.blob());
  if (response.ok) return answer;
  throw new ([400, 404, 413].includes(response.status) ? Refusal : Error)(answer.error ?? response.statusText);
}

export const about = await call("GET", "about");
