// One noun of one image, and what is selected for it so far.

export const spanOf = ({ caption, start, end }) => ({ caption, start, end });
export const idOf = (noun) => JSON.stringify(spanOf(noun));
export const kindOf = (noun) => ["added", "one"][noun.candidates.length] ?? "several";
export const sameIds = (a, b) => String(a?.toSorted()) === String(b?.toSorted());

// The server counts characters, where JavaScript's own offsets count UTF-16 units.
export const cut = (text, start, end) => [...text].slice(start, end).join("");
export const wordOf = (noun) => cut(noun.caption, noun.start, noun.end);

// Captions repeat each other. Where the rules treated the same term alike, a correction is likely to hold again.
export function suggestion(noun, nouns) {
  if (noun.answer) return { ids: noun.answer, from: "answer" };
  const twins = nouns.filter(
    (other) =>
      other.answer &&
      other.caption !== noun.caption &&
      other.term === noun.term &&
      sameIds(other.candidates, noun.candidates) &&
      sameIds(other.proposed, noun.proposed),
  );
  const corrected =
    twins.length && twins.every(({ answer }) => !sameIds(answer, noun.proposed) && sameIds(answer, twins[0].answer));
  return corrected ? { ids: twins[0].answer, from: "twin" } : { ids: noun.proposed, from: "rule" };
}

export class Question {
  pointed = null; // the row under the mouse or the arrow keys

  // `noun` is undefined for an image that has none.
  constructor(image, noun) {
    const { ids, from } = noun ? suggestion(noun, image.state.nouns) : { ids: [] };
    const candidates = noun?.candidates ?? [];
    const place = ({ id }) =>
      candidates.includes(id) ? candidates.indexOf(id) : candidates.length + !ids.includes(id);
    Object.assign(this, { image, noun, from });
    this.rows = image.segments
      .toSorted((a, b) => place(a) - place(b))
      .map((segment, index) => ({
        ...segment,
        number: index + 1,
        candidate: candidates.includes(segment.id),
        kind: candidates.includes(segment.id) ? kindOf(noun) : "added",
        selected: ids.includes(segment.id),
      }));
  }

  get answerable() {
    return Boolean(this.noun) && !this.image.state.discarded && !this.image.problem;
  }

  get selection() {
    return this.rows.filter((row) => row.selected);
  }

  toggle(row, alone) {
    if (!row || !this.answerable) return;
    const selected = alone || !row.selected;
    if (alone) for (const other of this.rows) other.selected = false;
    row.selected = selected;
  }

  toggleCandidates() {
    const candidates = this.answerable ? this.rows.filter((row) => row.candidate) : [];
    const all = candidates.every((row) => row.selected);
    for (const row of candidates) row.selected = !all;
  }

  movePointer(step) {
    const index = this.pointed ? this.rows.indexOf(this.pointed) + step : Math.min(step, 0);
    this.pointed = this.rows.at(index % this.rows.length) ?? null;
  }
}
