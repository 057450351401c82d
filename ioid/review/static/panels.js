// The text on the page. It is only ever set as text nodes, so a caption cannot become markup.

import { cut, kindOf, wordOf } from "./question.js";

export const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function withNouns(text, question, open) {
  const parts = [];
  let done = 0;
  for (const noun of question.image.state.nouns.filter(({ caption }) => caption === text)) {
    const className = `noun ${kindOf(noun)}${noun.answer ? " answered" : ""}${noun === question.noun ? " current" : ""}`;
    const word = element("span", { className, onclick: () => open(noun) }, wordOf(noun));
    word.dataset.mark = noun.answer ? (noun.answer.length ? "✓" : "∅") : noun.candidates.length;
    parts.push(cut(text, done, noun.start), word);
    done = noun.end;
  }
  return [...parts, cut(text, done)];
}

function hint({ image, noun, from }) {
  if (image.problem) return `${image.problem}. Enter goes on, D discards the image.`;
  if (image.state.discarded) return "This image is discarded. D brings it back, Enter goes on.";
  if (!noun) return "No noun of this image bears on its labels. Enter goes on.";
  const number = noun.candidates.length;
  const chose = `${noun.proposed.length || "none"} of ${number} candidate${number === 1 ? "" : "s"}`;
  const preselected = {
    answer: "The saved answer is selected.",
    twin: "Your correction of the same word in another caption is selected.",
    rule: `The rule “${noun.rule}” chose ${chose}, with confidence ${noun.confidence.toFixed(2)}.`,
  };
  return `What does “${wordOf(noun)}” refer to? ${preselected[from]}`;
}

export function showCaptions(question, open) {
  const { image, noun } = question;
  byId("image").textContent = image.key;
  byId("work").classList.toggle("discarded", image.state.discarded);
  byId("caption").replaceChildren(...withNouns(noun?.caption ?? image.state.captions[0] ?? "", question, open));
  byId("hint").textContent = hint(question);
  byId("hint").classList.toggle("warning", !question.answerable || question.from === "twin");
  const line = (text) =>
    element(
      "li",
      { className: text === noun?.caption ? "current" : "", dir: "auto" },
      ...withNouns(text, question, open),
    );
  byId("captions").replaceChildren(...image.state.captions.map(line));
}

export function showSegments({ image, rows }, { point, toggle, zoom }) {
  const option = (row) => {
    const share = (100 * row.area) / (image.width * image.height);
    const made = element(
      "div",
      {
        className: `segment ${row.kind}`,
        role: "option",
        onclick: (event) => (event.target === row.thumbnail ? zoom(row) : toggle(row, event.shiftKey)),
        onpointermove: () => point(row),
      },
      element("span", { className: "number" }, row.number),
      row.thumbnail,
      element(
        "span",
        { className: "name" },
        row.name,
        element("small", {}, share < 0.1 ? `${row.area} px` : `${share.toFixed(1)}%`),
      ),
    );
    made.dataset.id = row.id;
    return made;
  };
  const group = (title, members) => (members.length ? [element("h2", {}, title), ...members.map(option)] : []);
  byId("segments").replaceChildren(
    ...group(
      "Candidates",
      rows.filter((row) => row.candidate),
    ),
    ...group(
      "Other segments",
      rows.filter((row) => !row.candidate),
    ),
  );
  byId("segments").scrollTop = 0;
  byId("segments").onpointerleave = () => point(null);
}

export function showSelection({ rows, pointed }) {
  byId("segments")
    .querySelectorAll(".segment")
    .forEach((option, index) => {
      option.ariaSelected = rows[index].selected;
      option.classList.toggle("pointed", rows[index] === pointed);
    });
}

export function showProgress({ nouns, open_nouns, images, open_images, instances, seconds }) {
  Object.assign(byId("bar"), { max: Math.max(nouns, 1), value: nouns - open_nouns });
  byId("progress").textContent = [
    `${count(nouns - open_nouns)} of ${count(nouns)} nouns`,
    `${count(images - open_images)} of ${count(images)} images`,
    `${instances ? (seconds / instances).toFixed(1) : "–"} s an instance (paper: 20)`,
  ].join(" · ");
}

// `progress` is null while there is an image to show.
export function showEnd(progress) {
  byId("work").hidden = Boolean(progress);
  byId("end").hidden = !progress;
  if (!progress) return;
  byId("image").textContent = "";
  byId("end").textContent = progress.open_nouns
    ? `That was the last image. Skipped nouns: ${count(progress.open_nouns)}. Enter goes back to them.`
    : "Nothing is left to review. Run “dvc repro” to train on your decisions.";
}

export function showStatus(text) {
  byId("status").textContent = text;
}

export function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

export function showKeys(commands, perform) {
  const item = ({ label, title, run }) => {
    const button = run && { tabIndex: -1, onclick: () => perform(run), onmousedown: (event) => event.preventDefault() };
    return element(run ? "button" : "span", button, element("kbd", {}, label), title);
  };
  byId("keys").replaceChildren(...commands.filter(({ label }) => label).map(item));
}
