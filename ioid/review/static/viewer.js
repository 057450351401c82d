// The photo and its segments, side by side, under one zoom.

const SMALL = 26; // Screen pixels. A smaller segment gets a ring, and can be clicked anywhere inside the ring.
const MAX_ZOOM = 40;
const BADGE = 20;

const style = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const centre = ([x, y, width, height]) => [x + width / 2, y + height / 2];
const overlap = (a, b) => a[0] < b[0] + b[2] && b[0] < a[0] + a[2] && a[1] < b[1] + b[3] && b[1] < a[1] + a[3];

export class Viewer {
  zoom = 1;
  #centre = [0, 0];
  #badges = [];
  #colours = Object.fromEntries(["one", "several", "added", "page"].map((name) => [name, style(name)]));

  constructor(panes, { point, toggle }) {
    this.panes = panes;
    [this.photo, this.map] = panes.children;
    for (const canvas of panes.children) this.#listen(canvas, point, toggle);
    new ResizeObserver(() => this.draw()).observe(panes);
  }

  show(question) {
    this.question = question;
    this.zoom = 1;
  }

  zoomTo(row) {
    const { width, height } = this.question.image;
    this.zoom = row ? clamp(0.5 * Math.min(width / row.box[2], height / row.box[3]), 1.5, 12) : 1;
    if (row) this.#centre = centre(row.box);
  }

  draw() {
    if (!this.question || !this.panes.clientWidth) return;
    const { image, rows, pointed } = this.question;
    this.#layOut(image);
    const [photo, map] = [this.photo, this.map].map((canvas) => this.#backdrop(canvas, image));
    if (image.problem) return;
    map.fillStyle = "#000a";
    map.fillRect(0, 0, image.width, image.height);
    const largestFirst = rows.toSorted((a, b) => b.area - a.area);
    const marked = largestFirst.filter((row) => row.candidate || row.selected);
    for (const row of largestFirst.filter((row) => !marked.includes(row))) {
      this.#fill(map, row, `hsl(0 0% ${20 + (row.area % 60)}%)`, 0.3); // each in a grey of its own
      this.#stroke(map, row, "#fff6", 1);
    }
    for (const row of marked) {
      const colour = this.#colours[row.kind];
      map.save();
      map.clip(row.path, "evenodd");
      map.drawImage(image.bitmap, 0, 0, image.width, image.height);
      map.restore();
      this.#fill(map, row, colour, row.selected ? 0.55 : 0.12);
    }
    for (const row of marked.toSorted((a, b) => a.selected - b.selected)) {
      this.#stroke(map, row, this.#colours[row.kind], row.selected ? 2.5 : 1.5, row.selected ? [] : [5, 4]);
      if (row.selected) this.#stroke(photo, row, this.#colours[row.kind], 1.5);
    }
    if (pointed) for (const pen of [photo, map]) this.#stroke(pen, pointed, "#fff", 2.5);
    this.#label(
      map,
      rows.filter((row) => marked.includes(row) || row === pointed),
    );
  }

  // Side by side or one above the other, whichever shows the photo larger.
  #layOut({ width, height }) {
    const { clientWidth, clientHeight } = this.panes;
    const fit = (across, down) => Math.min(clientWidth / across / width, clientHeight / down / height);
    this.panes.classList.toggle("stacked", fit(1, 2) > 1.15 * fit(2, 1));
    const pane = (this.pane = [this.photo.clientWidth, this.photo.clientHeight]);
    this.scale = this.zoom * Math.min(pane[0] / width, pane[1] / height);
    this.#centre = [width, height].map((side, axis) => {
      const reach = Math.min(pane[axis] / this.scale, side) / 2;
      return clamp(this.#centre[axis], reach, side - reach);
    });
    this.origin = pane.map((side, axis) => side / 2 - this.#centre[axis] * this.scale);
  }

  #backdrop(canvas, { bitmap, width, height }) {
    const [across, down] = this.pane.map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
    const pen = canvas.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.transform(this.scale, 0, 0, this.scale, ...this.origin);
    pen.lineJoin = "bevel";
    if (bitmap) pen.drawImage(bitmap, 0, 0, width, height);
    return pen;
  }

  #fill(pen, row, colour, alpha) {
    Object.assign(pen, { fillStyle: colour, globalAlpha: alpha });
    pen.fill(row.path, "evenodd");
    pen.globalAlpha = 1;
  }

  #stroke(pen, row, colour, width, dashes = []) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: width / this.scale });
    pen.setLineDash(dashes.map((length) => length / this.scale));
    pen.stroke(row.path);
    if (width > 1 && this.#isSmall(row)) {
      pen.beginPath();
      pen.arc(...centre(row.box), (0.7 * SMALL) / this.scale, 0, 2 * Math.PI);
      pen.stroke();
    }
  }

  #label(pen, rows) {
    const [paneWidth, paneHeight] = this.pane;
    pen.resetTransform();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.setLineDash([]);
    Object.assign(pen, { font: "700 13px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    this.#badges = [];
    for (const row of rows) {
      const [x, y] = this.#toScreen(row.anchor);
      if (x < 0 || y < 0 || x > paneWidth || y > paneHeight) continue;
      const text = `${row.number}${row.candidate ? "" : ` ${row.name}`}${row.selected ? " ✓" : ""}`;
      const width = Math.max(BADGE, pen.measureText(text).width + 10);
      const covers = row.area * this.scale ** 2 < (3 * BADGE) ** 2;
      const boxes = [...(covers ? [] : [0]), -1.6, 1.6, -2.7, 2.7, -3.8, 3.8].map((shift) => [
        clamp(x - width / 2, 0, paneWidth - width),
        clamp(y + (shift - 0.5) * BADGE, 0, paneHeight - BADGE),
        width,
        BADGE,
      ]);
      const box = boxes.find((box) => !this.#badges.some((badge) => overlap(box, badge.box))) ?? boxes[0];
      this.#badges.push({ row, box, text });
      Object.assign(pen, { strokeStyle: "#fffc", lineWidth: 1 });
      pen.stroke(new Path2D(`M${x} ${y}L${centre(box).join(" ")}`));
    }
    for (const { row, box, text } of this.#badges) {
      const [colour, dark] = [this.#colours[row.kind], this.#colours.page];
      Object.assign(pen, { fillStyle: row.selected ? colour : dark, strokeStyle: row.selected ? dark : colour });
      pen.beginPath();
      pen.roundRect(...box, 5);
      pen.fill();
      pen.stroke();
      pen.fillStyle = row.selected ? dark : "#fff";
      pen.fillText(text, ...centre(box));
    }
  }

  #isSmall = (row) => Math.max(row.box[2], row.box[3]) * this.scale < SMALL;
  #toScreen = (point) => point.map((value, axis) => value * this.scale + this.origin[axis]);
  #toImage = (point) => point.map((value, axis) => (value - this.origin[axis]) / this.scale);

  // A badge, else a small segment under the mouse, else a ring, else the smallest segment under the mouse.
  #rowAt({ target, offsetX, offsetY }) {
    const badge = target === this.map && this.#badges.findLast(({ box }) => overlap(box, [offsetX, offsetY, 1, 1]));
    if (badge && (badge.row.candidate || badge.row.selected)) return badge.row;
    const [x, y] = this.#toImage([offsetX, offsetY]);
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    const rows = this.question.rows.toSorted((a, b) => a.area - b.area);
    const under = rows.find((row) => overlap(row.box, [x, y, 0, 0]) && pen.isPointInPath(row.path, x, y, "evenodd"));
    const distance = ({ box }) => Math.hypot(centre(box)[0] - x, centre(box)[1] - y) * this.scale;
    const [ringed] = rows
      .filter((row) => (row.candidate || row.selected) && this.#isSmall(row) && distance(row) < 0.7 * SMALL)
      .sort((a, b) => distance(a) - distance(b));
    return under && this.#isSmall(under) ? under : (ringed ?? under ?? null);
  }

  #listen(canvas, point, toggle) {
    let dragged = 0;
    canvas.onpointerdown = (event) => {
      dragged = 0;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!event.buttons) return point(this.#rowAt(event));
      dragged += Math.hypot(event.movementX, event.movementY);
      this.#centre = [this.#centre[0] - event.movementX / this.scale, this.#centre[1] - event.movementY / this.scale];
      this.draw();
    };
    canvas.onpointerleave = () => point(null);
    canvas.onclick = (event) => dragged < 6 && toggle(this.#rowAt(event), event.shiftKey);
    canvas.onwheel = (event) => {
      event.preventDefault();
      const fixed = this.#toImage([event.offsetX, event.offsetY]);
      const zoom = clamp(this.zoom * Math.exp(-event.deltaY / 400), 1, MAX_ZOOM);
      this.#centre = fixed.map((value, axis) => value + ((this.#centre[axis] - value) * this.zoom) / zoom);
      this.zoom = zoom;
      this.draw();
    };
  }
}

// A segment cut out of its photo, so that even a speck can be recognised in the list.
export function thumbnail({ bitmap, width, height }, row, side) {
  const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const pen = canvas.getContext("2d");
  const scale = side / (1.2 * Math.max(row.box[2], row.box[3], 12));
  pen.setTransform(scale, 0, 0, scale, ...centre(row.box).map((value) => side / 2 - value * scale));
  pen.globalAlpha = 0.35;
  pen.drawImage(bitmap, 0, 0, width, height);
  pen.globalAlpha = 1;
  pen.clip(row.path, "evenodd");
  pen.drawImage(bitmap, 0, 0, width, height);
  return canvas;
}
