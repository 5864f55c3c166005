"use strict";

const HEAT = [[0, 0, 4], [40, 14, 84], [114, 31, 129], [183, 55, 121], [241, 96, 93], [254, 175, 119], [252, 253, 191]];
const TILES_KEPT = 48;

/** Draws the part in view from grey tiles, which are decoded and coloured only when they are first seen. */
class Spectrogram {
  constructor(canvas, settings, onTile) {
    Object.assign(this, settings, { canvas, onTile, tiles: new Map(), loading: 0 });
    const [low, high] = this.range;
    const colours = new Uint8ClampedArray(256 * 4).fill(255);
    for (let grey = 0; grey < 256; grey++) {
      const place = Math.min(Math.max((grey - low) / (high - low), 0), 0.9999) * (HEAT.length - 1);
      const [from, to] = HEAT.slice(Math.floor(place));
      colours.set(from.map((value, n) => value + (to[n] - value) * (place % 1)), 4 * grey);
    }
    this.palette = new Uint32Array(colours.buffer);
  }

  draw(start, pixelsPerSecond) {
    const [context, width, height] = prepareCanvas(this.canvas);
    const columnsPerPixel = 1 / (this.step * pixelsPerSecond * devicePixelRatio);
    const ideal = Math.floor(Math.log(columnsPerPixel) / Math.log(this.levelRatio) + 0.25);
    const depth = Math.min(Math.max(ideal, 0), this.levels.length - 1);
    const columnSeconds = this.step * this.levelRatio ** depth;
    const tileSeconds = this.tileColumns * columnSeconds;
    const last = Math.min((start + width / pixelsPerSecond) / tileSeconds, this.levels[depth].length - 1);
    for (let index = Math.floor(start / tileSeconds); index <= last; index++) {
      const tile = this.tile(depth, index);
      const left = Math.floor((index * tileSeconds - start) * pixelsPerSecond);
      if (tile) context.drawImage(tile, left, 0, Math.ceil(tile.width * columnSeconds * pixelsPerSecond) + 1, height);
    }
    context.font = "10px system-ui, sans-serif";
    context.textBaseline = "middle";
    let below = height + 8;
    for (const [hertz, share] of this.ticks) {
      const [y, text] = [height * (1 - share), hertz < 1000 ? `${hertz} Hz` : `${hertz / 1000} kHz`];
      if (below - y < 16 || y < 7) continue;
      context.fillStyle = "#0009";
      context.fillRect(0, y - 7, context.measureText(text).width + 8, 14);
      context.fillStyle = "#fff";
      context.fillText(text, 4, y);
      below = y;
    }
  }

  tile(depth, index) {
    const name = `${depth} ${index}`;
    const known = this.tiles.get(name);
    this.tiles.delete(name); // a Map keeps its order, so the first entry is the one seen longest ago
    this.tiles.set(name, known ?? null);
    if (known === undefined) this.load(name, this.levels[depth][index]);
    if (this.tiles.size > TILES_KEPT) this.tiles.delete(this.tiles.keys().next().value);
    return known;
  }

  async load(name, jpeg) {
    const image = Object.assign(new Image(), { src: `data:image/jpeg;base64,${jpeg}` });
    this.loading++;
    await image.decode();
    const canvas = Object.assign(document.createElement("canvas"), { width: image.width, height: this.rows });
    const context = canvas.getContext("2d", { willReadFrequently: true });
    context.drawImage(image, 0, 0);
    const pixels = context.getImageData(0, 0, image.width, this.rows);
    const words = new Uint32Array(pixels.data.buffer);
    for (let n = 0; n < words.length; n++) words[n] = this.palette[pixels.data[4 * n]];
    context.putImageData(pixels, 0, 0);
    if (this.tiles.has(name)) this.tiles.set(name, canvas);
    this.loading--;
    this.onTile();
  }
}

/** A cleared context that draws sharply in CSS pixels, and the width and height in them. */
function prepareCanvas(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return [context, width, height];
}
