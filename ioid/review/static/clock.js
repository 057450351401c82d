// Time at work. A pause between two inputs counts for a minute at most, and a hidden page not at all.

const LONGEST_PAUSE = 60;

export class Clock {
  #seconds = 0;
  #last = performance.now();

  constructor() {
    for (const type of ["keydown", "pointermove", "wheel"]) addEventListener(type, () => this.read(), true);
    document.addEventListener("visibilitychange", () =>
      document.hidden ? this.read() : (this.#last = performance.now()),
    );
  }

  read() {
    const now = performance.now();
    this.#seconds += Math.min((now - this.#last) / 1000, LONGEST_PAUSE);
    this.#last = now;
    return this.#seconds;
  }

  // Take off what a decision has been charged.
  spend(seconds) {
    this.#seconds -= seconds;
  }
}
