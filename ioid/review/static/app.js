// What each key does. Commands run one after another, so none is lost while a decision is being saved.

import { Queue, Refused, decide, fetchImage, fetchState } from "./api.js";
import { Clock } from "./clock.js";
import * as panels from "./panels.js";
import { Question, idOf, sameIds, spanOf, suggestion, wordOf } from "./question.js";
import { Viewer } from "./viewer.js";

const UNDO_DEPTH = 500;

const queue = new Queue();
const clock = new Clock();
const trail = []; // the keys of the images before this one
const skipped = new Set();
let question = null; // Null at the end of the queue.
let undoable = JSON.parse(sessionStorage.undo ?? "[]");
let pending = Promise.resolve();
let failures = 0;

const mouse = {
  point(row) {
    if (!question || question.pointed === row) return;
    question.pointed = row;
    redraw();
  },
  toggle: (row, alone) => perform(() => question?.toggle(row, alone)),
  zoom: (row) => perform(() => viewer.zoomTo(row)),
};
const viewer = new Viewer(panels.byId("panes"), mouse);

// Keys typed behind a command that fails were meant for a noun that never came, and are dropped.
function perform(command, { quietly = false } = {}) {
  const known = failures;
  pending = pending.then(async () => {
    if (known !== failures) return;
    document.body.ariaBusy = true;
    try {
      await command();
      if (!quietly) panels.showProblem("");
    } catch (error) {
      failures++;
      if (error instanceof TypeError) reportError(error); // a fault of the page's own
      panels.showProblem(`${error.message[0].toUpperCase()}${error.message.slice(1)}.`);
    }
    redraw();
    document.body.ariaBusy = false;
  });
}

function redraw() {
  if (!question) return;
  panels.showSelection(question);
  viewer.draw();
}

const openNouns = ({ state }) =>
  state.discarded ? [] : state.nouns.filter((noun) => noun.open).sort((a, b) => a.confidence - b.confidence);
const waiting = (image) => openNouns(image).filter((noun) => !skipped.has(idOf(noun)));
const sameNoun = (image, span) => span && image.state.nouns.find((noun) => idOf(noun) === idOf(span));

function ask(image, noun = openNouns(image)[0] ?? image.state.nouns[0]) {
  question = new Question(image, noun);
  panels.showEnd(null);
  panels.showCaptions(question, (clicked) => perform(() => ask(image, sameNoun(image, clicked))));
  panels.showSegments(question, mouse);
  viewer.show(question);
}

function enter(image, noun) {
  skipped.clear();
  history.replaceState(null, "", `#${image.key}`);
  ask(image, noun);
  queue.lookBeyond(image.key);
}

async function visit(key, span) {
  const image = await fetchImage(key);
  panels.showProgress(image.state.progress);
  enter(image, sameNoun(image, span));
}

async function nextImage() {
  if (!question) queue.passed.clear();
  else if (openNouns(question.image).length) queue.passed.add(question.image.key);
  const { image, progress } = await queue.next();
  if (question) trail.push(question.image.key);
  else panels.showProgress(progress ?? image.state.progress);
  if (image) return enter(image);
  question = null;
  history.replaceState(null, "", location.pathname);
  panels.showProgress(progress);
  panels.showEnd(progress);
}

async function previousImage() {
  if (!trail.length) return;
  await visit(trail.at(-1));
  trail.pop();
}

async function advance() {
  const [noun] = question?.answerable ? waiting(question.image) : [];
  return noun ? ask(question.image, noun) : nextImage();
}

// Show what other tabs have decided about this image.
async function refresh() {
  if (!question) return;
  const { image, noun } = question;
  const state = await fetchState(image.key);
  panels.showProgress(state.progress);
  if (state.discarded === image.state.discarded && JSON.stringify(state.nouns) === JSON.stringify(image.state.nouns))
    return;
  image.state = state;
  ask(image, sameNoun(image, noun));
}

async function save(key, decision, summary) {
  const seconds = clock.read();
  try {
    const state = await decide(key, { ...decision, seconds: Math.min(seconds, 3600) });
    clock.spend(seconds);
    if (question?.image.key === key) question.image.state = state;
    panels.showProgress(state.progress);
    panels.showStatus(`Saved: ${summary}`);
  } catch (error) {
    panels.showStatus("");
    if (error.conflict) await refresh();
    error.message = `Not saved: ${error.message}${error.conflict ? ". The page now shows what stands" : ""}`;
    throw error;
  }
}

function keepUndo(steps) {
  undoable = steps.slice(-UNDO_DEPTH);
  sessionStorage.undo = JSON.stringify(undoable);
}

const remember = (step) => keepUndo([...undoable, step]);
const forget = () => keepUndo(undoable.slice(0, -1));

// `others` are nouns that take their preselected segments along with it.
async function answer(rows, others = []) {
  if (!question?.answerable) return advance();
  const { image, noun } = question;
  const ids = rows.map((row) => row.id);
  const nouns = image.state.nouns.map((other) => (other === noun ? { ...noun, answer: ids } : other));
  const change = (target, after) => ({ ...spanOf(target), before: target.answer, after });
  const changes = [change(noun, ids), ...others.map((other) => change(other, suggestion(other, nouns).ids))];
  const names = rows.length > 3 ? `${rows.length} segments` : rows.map((row) => `${row.name} ${row.number}`).join(", ");
  await save(
    image.key,
    { changes },
    `“${wordOf(noun)}” → ${names || "none"}${others.length ? `, and ${others.length} more` : ""}`,
  );
  const inverse = changes.map((made) => ({ ...made, before: made.after, after: made.before }));
  if (changes.some(({ before, after }) => !sameIds(before, after))) remember({ key: image.key, changes: inverse });
  await advance().catch((error) => {
    ask(image, sameNoun(image, noun));
    throw error;
  });
}

function acceptRest() {
  return answer(question?.selection, question ? waiting(question.image).filter((noun) => noun !== question.noun) : []);
}

function skip() {
  if (question?.noun) skipped.add(idOf(question.noun));
  return advance();
}

async function discard() {
  const { image } = question;
  const discarded = !image.state.discarded;
  await save(image.key, { discarded }, `${image.key} ${discarded ? "discarded" : "brought back"}`);
  remember({ key: image.key, changes: [], discarded: !discarded });
  ask(image);
  if (discarded) await nextImage();
}

async function undo() {
  if (!undoable.length) return panels.showStatus("Nothing to undo");
  const { key, ...decision } = undoable.at(-1);
  const [span] = decision.changes;
  try {
    await save(key, decision, `${span ? `“${wordOf(span)}”` : key} is as it was`);
  } catch (error) {
    if (error.conflict) forget();
    throw error;
  }
  forget();
  if (trail.at(-1) === key) trail.pop();
  if (question?.image.key === key) ask(question.image, sameNoun(question.image, span));
  else await visit(key, span);
}

function moveNoun(step) {
  const { nouns } = question.image.state;
  ask(question.image, nouns.at((nouns.indexOf(question.noun) + step) % nouns.length));
}

function movePointer(step) {
  question.movePointer(step);
  if (viewer.zoom > 1) viewer.zoomTo(question.pointed);
  panels.showSelection(question);
  document.querySelector(".pointed")?.scrollIntoView({ block: "nearest" });
}

function zoom() {
  question.pointed ??= question.selection[0] ?? question.rows[0] ?? null;
  viewer.zoomTo(viewer.zoom > 1 ? null : question.pointed);
}

const onImage = (command) => () => question && command();
const COMMANDS = [
  { key: "enter", label: "Enter", title: "accept", run: () => answer(question?.selection) },
  { key: "shift enter", label: "Shift Enter", title: "accept the whole image", run: acceptRest },
  { key: "n", label: "N", title: "none", run: () => answer([]) },
  { key: "s", label: "S", title: "skip", run: skip },
  { key: "u", label: "U", title: "undo", run: undo },
  { key: "d", label: "D", title: "discard image", run: onImage(discard) },
  { label: "1…9 0", title: "or click: toggle (Shift: only this)" },
  { key: "a", label: "A", title: "all candidates", run: onImage(() => question.toggleCandidates()) },
  { label: "↑ ↓", title: "point" },
  { key: "arrowup", repeats: true, run: onImage(() => movePointer(-1)) },
  { key: "arrowdown", repeats: true, run: onImage(() => movePointer(1)) },
  { key: " ", label: "Space", title: "toggle pointed", run: onImage(() => question.toggle(question.pointed)) },
  { key: "z", label: "Z", title: "or wheel: zoom", run: onImage(zoom) },
  { key: "escape", run: onImage(() => viewer.zoomTo(null)) },
  { label: "← →", title: "other nouns" },
  { key: "arrowleft", repeats: true, run: onImage(() => moveNoun(-1)) },
  { key: "arrowright", repeats: true, run: onImage(() => moveNoun(1)) },
  { key: "pageup", label: "PgUp", title: "previous image", run: previousImage },
  { key: "pagedown", label: "PgDn", title: "next image", run: nextImage },
];

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // By position, since Shift and many layouts put other signs on the digit keys.
  const digit = /^Digit(\d)$/.exec(event.code)?.[1] ?? /^\d$/.exec(event.key)?.[0];
  const key = event.key === "Enter" && event.shiftKey ? "shift enter" : event.key.toLowerCase();
  const command = digit
    ? { run: onImage(() => question.toggle(question.rows[(Number(digit) + 9) % 10], event.shiftKey)) }
    : COMMANDS.find((command) => command.key === key);
  if (!command) return;
  event.preventDefault();
  if (command.repeats || !event.repeat) perform(command.run);
});

async function followAddress() {
  const key = decodeURIComponent(location.hash.slice(1));
  try {
    await (key ? visit(key) : nextImage());
  } catch (error) {
    if (key && !question && error instanceof Refused) await nextImage();
    throw error;
  } finally {
    panels.showStatus("");
  }
}

addEventListener("hashchange", () => perform(followAddress));
addEventListener("focus", () => perform(refresh, { quietly: true }));
panels.showKeys(COMMANDS, perform);
perform(followAddress);
