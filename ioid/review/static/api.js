// The server, and the images that are fetched ahead of need.

import { thumbnail } from "./viewer.js";

const AHEAD = 3;

export class Refused extends Error {
  constructor(status, detail) {
    super(typeof detail === "string" ? detail : `the server answered ${status}`);
    this.conflict = status === 409;
  }
}

async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response;
  try {
    response = await fetch(`api/${path}`, { ...(body && post), signal: AbortSignal.timeout(30_000) });
  } catch {
    throw new Error("the server does not answer. Start “ioid review” again, then repeat the key");
  }
  if (!response.ok) throw new Refused(response.status, (await response.json().catch(() => ({}))).detail);
  return response;
}

const json = async (path, body) => (await request(path, body)).json();
const address = (key) => `images/${key.split("/").map(encodeURIComponent).join("/")}`;

export const fetchState = (key) => json(address(key));
export const decide = (key, decision) => json(address(key), decision);

// An image whose files cannot be read still comes, with a `problem`, so that it can be passed over or discarded.
export async function fetchImage(key) {
  const photo = request(`${address(key)}/photo`).then(async (response) => createImageBitmap(await response.blob()));
  const pixels = Promise.all([json(`${address(key)}/shapes`), photo]).then(
    ([shapes, bitmap]) => {
      const segments = shapes.segments.map((segment) => ({ ...segment, path: new Path2D(segment.path) }));
      const picture = { ...shapes, bitmap, segments: segments.sort((a, b) => b.area - a.area) };
      for (const segment of segments) segment.thumbnail = thumbnail(picture, segment, 44 * devicePixelRatio);
      return picture;
    },
    (error) => {
      if (!(error instanceof Refused)) throw error;
      return { width: 1, height: 1, segments: [], problem: error.message };
    },
  );
  const [state, picture] = await Promise.all([fetchState(key), pixels]);
  return { key, state, ...picture };
}

export class Queue {
  passed = new Set(); // Images that were left with open nouns. They come again when all else is done.
  #ahead = new Map();
  #turn = 0;

  // The next image, or else the progress at the end of the queue.
  async next() {
    this.#turn++;
    let [key] = this.#ahead.keys();
    if (!key) {
      const { keys, progress } = await json("upcoming", { count: 1, seen: [...this.passed] });
      if (!keys.length) return { progress };
      [key] = keys;
    }
    const early = await this.#ahead.get(key);
    return { image: early ?? (await fetchImage(key)) };
  }

  // Failures are left for `next` to meet again and report.
  async lookBeyond(key) {
    const turn = ++this.#turn;
    this.#ahead.delete(key);
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))); // The image on show comes first.
    const reply = await json("upcoming", { count: AHEAD, seen: [key, ...this.passed] }).catch(() => null);
    if (!reply || turn !== this.#turn) return;
    let previous = Promise.resolve();
    const load = (next) => (previous = previous.then(() => fetchImage(next)).catch(() => null));
    this.#ahead = new Map(reply.keys.map((next) => [next, this.#ahead.get(next) ?? load(next)]));
  }
}
